// Values as people read them.

export const whole = (number) => number.toLocaleString("en");
export const score = (number) => number.toFixed(3).replace("-", "−");
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

export const moment = (iso) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function duration(seconds) {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

const escaped = (character) => `\\u${character.codePointAt(0).toString(16).padStart(4, "0")}`;

/**
 * Text that cannot hide or reorder what is around it. Control characters and direction overrides
 * are spelled out, and embeddings and isolates dropped. Soft hyphens, joiners and direction marks
 * belong to ordinary text, so they are spelled out only where there is nothing else.
 */
export function visible(text) {
  if (/^\p{Cf}+$/u.test(text)) return [...text].map(escaped).join("");
  return text
    .replace(/[\u202a-\u202c\u2066-\u2069]/g, "")
    .replace(/[\p{Cc}\u202d\u202e]/gu, escaped);
}

/** The same for running text, in which tabs and line ends are spaces. */
export const prose = (text) => visible(text.replace(/[\t\n\v\f\r]/g, " "));
