// localStorage, which a browser may refuse. What it refuses is kept for the life of the tab.

const refused = new Map<string, string>();

export function recall(key: string): string | null {
  try {
    return refused.get(key) ?? localStorage.getItem(key);
  } catch {
    return null;
  }
}

export function remember(key: string, value: string) {
  try {
    localStorage.setItem(key, value);
  } catch {
    refused.set(key, value);
  }
}
