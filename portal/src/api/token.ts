import { recall, remember } from "../storage";

/** Where the portal is served, with whatever prefix a proxy put before it. Ends in a slash. */
export const basePath = location.pathname.replace(/\/?$/, "/");

const KEY = `gpuherd token ${basePath}`;

/** Read anew for each request, so that a new link opened in one tab mends the others. */
export const token = () => recall(KEY) ?? "";

/** Moves the link's token out of the address bar, where it would be copied, bookmarked or seen. */
export function takeToken() {
  const url = new URL(location.href);
  const given = url.searchParams.get("token");
  if (given === null) return;
  remember(KEY, given);
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
}
