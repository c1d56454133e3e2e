// node build.mjs FOLDER: bundles the portal into one document, and writes page.html, page.html.gz and
// page.policy, the Content-Security-Policy that lets this document's script and style run, and nothing else.
// It keeps to what Node.js 12 has, which is Ubuntu 22.04's.

import { createHash } from "crypto";
import { mkdirSync, readFileSync, writeFileSync } from "fs";
import { join } from "path";
import { fileURLToPath } from "url";
import { gzipSync } from "zlib";
import { buildSync } from "esbuild";

const MAX_GZIPPED_BYTES = 150 * 1024;
const BUNDLED_LIBRARIES = ["preact", "uplot"];

const root = fileURLToPath(new URL(".", import.meta.url));
const read = (...path) => readFileSync(join(root, ...path), "utf8");
const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

function fail(message) {
  console.error(`portal: ${message}`);
  process.exit(1);
}

const folder = process.argv[2] || fail("give the folder to write to: node build.mjs FOLDER");

// esbuild escapes any "</script" and "</style" in what it writes, so both can stand inline.
const { outputFiles } = buildSync({
  absWorkingDir: root,
  entryPoints: ["src/main.tsx"],
  outdir: "out",
  write: false,
  bundle: true,
  minify: true,
  format: "iife",
  target: ["chrome105", "firefox110", "safari16"],
  logLevel: "warning",
});
const [script, style] = [".js", ".css"].map((end) => outputFiles.find(({ path }) => path.endsWith(end)).text);

const parts = {
  script: `<script>${script}</script>`,
  style: `<style>${style}</style>`,
  icon: `<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(read("src/icon.svg"))}">`,
  licences: `<!--\n${BUNDLED_LIBRARIES.map((name) => `${name}\n\n${read("node_modules", name, "LICENSE")}`).join("\n")}-->`,
};
const html = read("src/page.html").replace(/<!-- (\w+) -->/g, (_, name) => parts[name]);

const policy = [
  "default-src 'none'",
  `script-src ${hash(script)}`,
  `style-src ${hash(style)}`,
  "connect-src 'self'",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const gzipped = gzipSync(html, { level: 9 });
if (gzipped.length >= MAX_GZIPPED_BYTES)
  fail(`the page is ${gzipped.length} bytes compressed, and must stay under ${MAX_GZIPPED_BYTES}`);

mkdirSync(folder, { recursive: true });
writeFileSync(join(folder, "page.html"), html);
writeFileSync(join(folder, "page.html.gz"), gzipped);
writeFileSync(join(folder, "page.policy"), policy);
