const isGroup = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value) && Object.keys(value).length > 0;

/** A job's parameters, with those inside groups under their dotted names. */
export const flatten = (params: Record<string, unknown> | null, prefix = ""): [string, unknown][] =>
  Object.entries(params ?? {}).flatMap(([name, value]) =>
    isGroup(value) ? flatten(value, `${prefix}${name}.`) : [[prefix + name, value]],
  );
