/** A string literal. */
export function text(value: string): string {
  const quoted = `'${value.replaceAll("'", "''")}'`;
  return value.includes('\0') ? `(${quoted.replaceAll('\0', "' || chr(0) || '")})` : quoted;
}

export function textList(values: readonly string[]): string {
  return `[${values.map(text).join(', ')}]::VARCHAR[]`;
}

/** A column or table name. */
export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Exactly these files, for a `read_*` function, which would take `*`, `?` and `[` in a name for a pattern. */
export function fileList(paths: readonly string[]): string {
  return `[${paths.map((path) => text(path.replace(/[*?[]/g, '[$&]'))).join(', ')}]`;
}

/** Reads Parquet files, without making columns of any `key=value` folder on their path. */
export function readParquet(...paths: string[]): string {
  return `read_parquet(${fileList(paths)}, hive_partitioning = false)`;
}
