// Formatting and parsing of numbers, times and text.

const sizeUnits = ["B", "KiB", "MiB", "GiB"];

/** @type {[string, number][]} */
const secondsPerUnit = [
  ["year", 365 * 86400],
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];

/** A duration of this share of a unit is shown in that unit, so that a new one-day expiry is not "24 hours". */
const unitThreshold = 0.99;

/** A smaller difference may be clock skew, so its sign is not shown. */
const justNowSeconds = 10;

/** @param {number} count */
export const formatCount = (count) => String(count).replace(/\B(?=(\d{3})+$)/g, ",");

/**
 * @param {number} count
 * @param {string} noun in the singular
 */
export const formatQuantity = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} fraction */
export const formatPercent = (fraction) => `${Number((100 * fraction).toFixed(1))}%`;

/** @param {number} bytes */
export function formatSize(bytes) {
  const exponent = Math.min(sizeUnits.length - 1, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** exponent).toFixed(1))} ${sizeUnits[exponent]}`;
}

/** @param {number} seconds */
export function formatDuration(seconds) {
  const [unit, unitSeconds] = secondsPerUnit.find(([, length]) => seconds >= unitThreshold * length) ?? ["second", 1];
  return formatQuantity(Math.round(seconds / unitSeconds), unit);
}

/** @param {string} time */
export function formatRelativeTime(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  if (Math.abs(seconds) < justNowSeconds) {
    return "just now";
  }
  return seconds > 0 ? `in ${formatDuration(seconds)}` : `${formatDuration(-seconds)} ago`;
}

/**
 * Formats a time as the value of a datetime-local input.
 * @param {string} time
 */
export function formatLocalTime(time) {
  const date = new Date(time);
  const offsetMs = 60_000 * date.getTimezoneOffset();
  return new Date(date.getTime() - offsetMs).toISOString().slice(0, "YYYY-MM-DDThh:mm".length);
}

/** @param {string} url */
export const stripScheme = (url) => url.replace(/^https?:\/\//, "");

/** @param {string} text */
export const formatSentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;

/**
 * @param {string} text
 * @param {RegExp} separator
 */
export function splitList(text, separator = /,/) {
  return text
    .split(separator)
    .map((item) => item.trim())
    .filter(Boolean);
}
