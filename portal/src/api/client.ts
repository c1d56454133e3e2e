import { type Query, queryText } from "../router";
import { basePath, token } from "./token";

/** `message` is a sentence for the user. `status` is 0 if the daemon was not reached. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Asks for `path`, which is under /v1/. Throws an `ApiError` unless the answer is a success. */
export async function request(path: string, query: Query = {}, init: RequestInit = {}): Promise<Response> {
  // With the origin spelled out, a path that starts with two slashes cannot name another host.
  const response = await fetch(`${location.origin}${basePath}v1/${path}${queryText(query)}`, {
    cache: "no-store",
    ...init,
    headers: { Authorization: `Bearer ${token()}`, ...init.headers },
  }).catch(() => {
    throw new ApiError("The daemon does not answer.", 0);
  });
  if (response.ok) return response;
  const failure = await response.json().catch(() => null);
  throw new ApiError(failure?.error ?? `The request failed with status ${response.status}.`, response.status);
}

export async function get<T>(path: string, query: Query = {}, signal?: AbortSignal): Promise<T> {
  return (await request(path, query, { signal })).json();
}

export type Verb = "cancel" | "retry" | "pause" | "resume" | "set";

/** Does `verb` to a job or sweep. The next live frame shows the result. */
export async function act(verb: Verb, id: number | string, options?: Record<string, string>) {
  const body = JSON.stringify({ ids: [id], options });
  await request(verb, {}, { method: "POST", headers: { "Content-Type": "application/json" }, body });
}
