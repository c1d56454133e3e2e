import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError, messageOf } from "./client";
import { overview } from "./live";

export interface Refreshed<T> {
  /** Undefined until the first load succeeds. A later failure leaves it as it was. */
  data?: T;
  error?: ApiError;
}

/**
 * Calls `load` now and after each live frame, but never while the last call is running, the tab is hidden
 * or `minIntervalMs` has not passed. Frames that came meanwhile cause one more call. `refresh` counts as one.
 *
 * `load` gets its last result, to ask only for what changed. It returns that same object if nothing did.
 * When `key` changes or the component leaves, the call is aborted and the result forgotten.
 */
export function useRefresh<T>(
  key: string,
  load: (signal: AbortSignal, previous: T | undefined) => T | Promise<T>,
  minIntervalMs = 250,
): Refreshed<T> & { refresh: () => void } {
  const trigger = useRef(() => {});
  const [state, setState] = useState<Refreshed<T> & { key: string }>({ key });
  const latestLoad = useRef(load);
  latestLoad.current = load;

  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    let data: T | undefined;
    let isBusy = false;
    let isDue = false;

    async function loadOnce() {
      let error: ApiError | undefined;
      try {
        data = await latestLoad.current(signal, data);
      } catch (thrown) {
        error = thrown instanceof ApiError ? thrown : new ApiError(messageOf(thrown), 0);
      }
      if (signal.aborted) return;
      setState((old) =>
        old.key === key && old.data === data && old.error === error ? old : { key, data, error },
      );
    }

    async function refresh() {
      isDue = true;
      if (isBusy) return;
      isBusy = true;
      // The component redraws for the same frame, and so hands over a `load` that knows of it.
      await new Promise((resolve) => setTimeout(resolve));
      while (isDue && !signal.aborted && !document.hidden) {
        isDue = false;
        await Promise.all([loadOnce(), new Promise((resolve) => setTimeout(resolve, minIntervalMs))]);
      }
      isBusy = false;
    }

    const unsubscribe = overview.subscribe(refresh);
    trigger.current = refresh;
    refresh();
    return () => {
      unsubscribe();
      leaving.abort();
    };
  }, [key]);

  return { ...(state.key === key && state), refresh: () => trigger.current() };
}
