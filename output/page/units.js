/* Numbers as people read them. */

/** @typedef {"nanoseconds" | "bytes" | "count"} Unit of a sample's weight */

/**
 * The words for each unit, as pp_unit_words in analyze/base/units.c has them. A value whose name
 * ends in `exportedSuffix` counts `exportedScale` of the unit.
 */
export const UNITS = {
  nanoseconds: { title: "Time", suffix: "ns", exportedSuffix: "us", exportedScale: 1000 },
  bytes: { title: "Bytes", suffix: "bytes", exportedSuffix: "bytes", exportedScale: 1 },
  count: { title: "Count", suffix: "count", exportedSuffix: "count", exportedScale: 1 },
};

const grouped = new Intl.NumberFormat("en-US");

/** @param {number} value */
export function count(value) {
  return grouped.format(Math.round(value));
}

/**
 * @param {number} value
 * @param {string} noun
 * @param {string} [nouns]
 */
export function counted(value, noun, nouns = `${noun}s`) {
  return `${count(value)} ${value === 1 ? noun : nouns}`;
}

/**
 * Three significant digits or more, in the largest unit that leaves a whole part.
 * @param {number} value
 * @param {string[]} units each a thousand of the one before
 */
function scaled(value, units) {
  let unit = 0;
  for (; unit < units.length - 1 && value >= 999.5; unit++) value /= 1000;
  if (unit === 0 || value >= 99.95) return `${count(value)} ${units[unit]}`;
  return `${value.toFixed(value >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

/** @param {number} ns */
export function duration(ns) {
  return ns < 0.5 ? "0" : scaled(ns, ["ns", "µs", "ms", "s"]);
}

/** @param {number} size */
export function bytes(size) {
  return scaled(size, ["B", "kB", "MB", "GB", "TB"]);
}

/**
 * A weight or a sum of weights, for every view: the twin of pp_format_value.
 * @param {Unit} unit
 * @param {number} value
 */
export function formatValue(unit, value) {
  return { nanoseconds: duration, bytes, count }[unit](value);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const value = whole > 0 ? (100 * part) / whole : 0;
  return value > 0 && value < 0.05 ? "<0.1%" : `${value.toFixed(1)}%`;
}

/**
 * @param {number} value
 * @param {(magnitude: number) => string} format
 */
export function signed(value, format) {
  return (value > 0 ? "+" : value < 0 ? "−" : "") + format(Math.abs(value));
}

/**
 * A moment as seconds from the start, with the digits to tell apart moments `stepNs` apart.
 * @param {number} ns
 * @param {number} stepNs
 */
export function moment(ns, stepNs) {
  const digits = Math.min(Math.max(Math.ceil(9 - Math.log10(stepNs) - 1e-9), 0), 6);
  return `${(ns / 1e9).toFixed(digits)} s`;
}
