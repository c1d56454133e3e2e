import { useLayoutEffect, useState } from "preact/hooks";

/** A value outside any component, which components can follow with `useSignal`. */
export class Signal<T> {
  private listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T) {
    this.value = value;
    for (const listener of [...this.listeners]) listener();
  }

  /** Calls `listener` after each `set`, until the returned function is called. */
  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useSignal<T>(signal: Signal<T>): T {
  const [, setSeen] = useState(signal.value);
  useLayoutEffect(() => {
    setSeen(signal.value);
    return signal.subscribe(() => setSeen(signal.value));
  }, [signal]);
  return signal.value;
}
