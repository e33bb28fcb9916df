/*
 * What a typed pattern finds. Names are full of the signs of regular expressions, as `operator|` and
 * `operator()` are, so a text that some name has is looked for as it stands. Any other is a regular
 * expression, if it can be one. analyze/passes/regexes.c goes by the same rule.
 */
import { formsOf } from "page/names.js";

/** @typedef {{test: (name: string) => boolean}} Pattern */

/** Names can run to many thousands of letters. */
const LONGEST = 2000;

/** @param {string} text */
export function escapePattern(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/**
 * Null if it is none, or has an empty alternative and so would find everything.
 * @param {string} text
 * @param {string} flags
 */
function toRegex(text, flags) {
  try {
    const regex = new RegExp(text, flags);
    return text.includes("|") && regex.exec("\0")?.[0] === "" ? null : regex;
  } catch {
    return null;
  }
}

/**
 * @param {string} text
 * @param {(literal: RegExp) => boolean} occurs whether any name has it as it stands
 * @param {string} [flags]
 * @returns {Pattern}
 */
export function patternFor(text, occurs, flags = "") {
  const literal = new RegExp(escapePattern(text), flags);
  // A dot or an anchor is no reason to doubt that a pattern is meant: many names have those too.
  const regex = /[[\]|()+*?]|\$./.test(text) && occurs(literal) ? null : toRegex(text, flags);
  return regex ? { test: (name) => name === text || regex.test(name) } : literal;
}

/** @param {string} name */
function withoutTypeArguments(name) {
  let plain = name.slice(0, LONGEST);
  for (let last = ""; plain !== last; ) [last, plain] = [plain, plain.replace(/(?<=\w)<[^<>]+>/g, "")];
  return plain;
}

/**
 * Whether a name has these words, in this order.
 * @param {string} name
 * @param {string[]} words
 */
function hasWords(name, words) {
  let at = 0;
  return words.every((word) => (at = name.indexOf(word, at)) >= 0);
}

/**
 * The search box's pattern, which ignores case unless it has a capital. It also finds a name without
 * its type arguments, and by any shorter form in which the page may have shown it.
 * @param {string} typed
 * @param {string[]} names
 * @returns {Pattern | null}
 */
export function searchFor(typed, names) {
  const text = typed.trim().replace(/^…|…$/g, "");
  if (!text) return null;
  const flags = /[A-Z]/.test(text.replace(/\\./g, "")) ? "" : "i";
  // Anchored at both ends, it means one whole name, and not the templates that are called like it.
  if (/^\^.*\$$/.test(text)) return patternFor(text, () => false, flags);
  /** @type {(pattern: Pattern, name: string) => boolean} */
  const finds = (pattern, name) => pattern.test(name) || (name.includes("<") && pattern.test(withoutTypeArguments(name)));
  // Forms are slow to work out, so only those are tried that can have the text.
  const words = (/[…<([]/.test(text) && text.match(/\w+/g)) || [];
  const labelled = new Set(words.length === 0 ? [] : names.filter((name) =>
    !name.includes(text) && hasWords(name, words) && formsOf(name).some((form) => form.includes(text))));
  const pattern = patternFor(text, (literal) => labelled.size > 0 || names.some((name) => finds(literal, name)), flags);
  return { test: (name) => labelled.has(name) || finds(pattern, name) };
}
