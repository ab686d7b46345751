export function count(number: number, noun: string): string {
  return `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
}

const ACRONYMS = /\b(api|url|id|http|html|ttl|smtp|mcp|csv|json|ca)\b/g;

/** `maxAttempts`, `for_each` and `FINISHED` as "Max attempts", "For each" and "Finished". */
export function inWords(name: string): string {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[_-]/g, " ")
    .toLowerCase()
    .replace(ACRONYMS, (acronym) => acronym.toUpperCase());
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** The server's problems are written to follow a file and a line. A name at the start stays as it is. */
export function asSentence(message: string): string {
  return message.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());
}

export function duration(seconds: number): string {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

export interface Span {
  startedAt: string | null;
  finishedAt: string | null;
}

export function took({ startedAt, finishedAt }: Span): string | undefined {
  if (!startedAt || !finishedAt) return undefined;
  return duration((Date.parse(finishedAt) - Date.parse(startedAt)) / 1000);
}

export function bytes(size: number): string {
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), 4);
  const amount = (size / 1000 ** power).toLocaleString(undefined, { maximumFractionDigits: 1 });
  return `${amount} ${["B", "kB", "MB", "GB", "TB"][power] ?? ""}`;
}

/** Ids begin with their time, so it is the end that tells them apart. */
export function shortId(id: string): string {
  return id.slice(-8);
}
