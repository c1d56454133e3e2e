import type { Connection } from "../api/live";
import type { Overview } from "../api/types";
import * as format from "../format";
import { href } from "../router";
import type { Tone } from "../ui/Badge";
import { toggleTheme, useTheme } from "../ui/theme";

const CONNECTIONS: Record<Connection, [Tone, string]> = {
  connecting: ["plain", "Connecting"],
  live: ["good", "Live"],
  gone: ["bad", "Offline"],
  stale: ["bad", "Offline"],
};

const SUN =
  "M8 5.2a2.8 2.8 0 1 0 0 5.6 2.8 2.8 0 0 0 0-5.6M8 1v1.5m0 11V15M1 8h1.5m11 0H15M3 3l1.1 1.1m7.8 7.8L13 13M3 13l1.1-1.1m7.8-7.8L13 3";
const MOON = "M13.8 9.6A6 6 0 0 1 6.4 2.2a6 6 0 1 0 7.4 7.4z";

interface HeaderProps {
  section: string;
  overview: Overview | null;
  connection: Connection;
}

export function Header({ section, overview, connection }: HeaderProps) {
  const isDark = useTheme() === "dark";
  const [tone, status] = CONNECTIONS[connection];
  const { jobs = [], sweeps = [], omitted_waiting = 0 } = overview ?? {};
  const isUnfinished = ({ ended_at }: { ended_at: string | null }) => !ended_at;
  const tabs: [path: string, name: string, unfinished: number][] = [
    ["", "GPUs", 0],
    ["jobs", "Jobs", jobs.filter(isUnfinished).length + omitted_waiting],
    ["sweeps", "Sweeps", sweeps.filter(isUnfinished).length],
  ];
  const themeLabel = `Use the ${isDark ? "light" : "dark"} theme`;
  return (
    <header class="masthead">
      <span class="brand">
        <svg viewBox="0 0 24 24" aria-hidden>
          <rect width="24" height="24" rx="6" />
          <path d="M6.5 7.5h7m3.5 0h.5M6.5 12h2m3.5 0h5.5M6.5 16.5h5" />
        </svg>
        <span>gpuherd</span>
      </span>
      <nav aria-label="Pages">
        {tabs.map(([path, name, unfinished]) => (
          <a key={path} href={href(path)} aria-current={path === section ? "page" : undefined}>
            {name}
            {unfinished > 0 && (
              <span class="tally" title="Unfinished" aria-hidden>
                {format.count(unfinished)}
              </span>
            )}
          </a>
        ))}
      </nav>
      {overview && (
        <span class="host muted clip" title={`gpuherd ${overview.version}`}>
          {overview.host}
        </span>
      )}
      <span class="badge state" data-tone={tone} role="status" aria-label="Connection">
        {status}
      </span>
      <button class="button quiet theme" aria-label={themeLabel} title={themeLabel} onClick={toggleTheme}>
        <svg viewBox="0 0 16 16" aria-hidden>
          <path d={isDark ? SUN : MOON} />
        </svg>
      </button>
    </header>
  );
}
