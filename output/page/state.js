/* What the user chose, kept in the URL's fragment so that links, reloading and Back all work. */

/**
 * @typedef {"view" | "search" | "zoom" | "inverted" | "range" | "window" | "threads" | "function"
 *   | "without" | "measure" | "sort" | "order" | "width" | "theme" | "managed" | "inlined" | "module" | "hide"} Key
 * @typedef {Partial<Record<Key, string>>} Changes an empty value is the default
 */

let chosen = new URLSearchParams(location.hash.slice(1));
let render = () => {};
/** @type {string | undefined} what made the present entry of the history */
let lastAction;

/** @param {Key} key */
export function get(key) {
  return chosen.get(key) ?? "";
}

/**
 * A list of whole numbers. Whatever else a mangled link has there is dropped.
 * @param {Key} key
 */
export function getNumbers(key) {
  return get(key).split(".").filter((word) => /^\d{1,15}$/.test(word)).map(Number);
}

/** @param {Iterable<number>} numbers */
export function fromNumbers(numbers) {
  return [...numbers].map(Math.round).join(".");
}

/**
 * Show `changes` and leave the URL alone, as in the middle of a drag.
 * @param {Changes} changes
 */
export function preview(changes) {
  for (const [key, value] of Object.entries(changes)) {
    if (value) chosen.set(key, value);
    else chosen.delete(key);
  }
  render();
}

/**
 * Make a change that Back undoes. Small changes that follow one another, such as the letters of a
 * search, are undone together if they name the same `action`.
 * @param {Changes} changes
 * @param {string} [action]
 */
export function set(changes, action) {
  preview(changes);
  if (String(chosen) === location.hash.slice(1)) return;
  history[action && action === lastAction ? "replaceState" : "pushState"](null, "", `#${chosen}`);
  lastAction = action;
}

/**
 * Call `callback` now and after each change.
 * @param {() => void} callback
 */
export function watch(callback) {
  render = callback;
  addEventListener("hashchange", () => {
    chosen = new URLSearchParams(location.hash.slice(1));
    lastAction = undefined;
    render();
  });
  render();
}

/**
 * A function that runs `compute` again only when an argument differs from that of the last call.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...args: Arguments) => Result} compute
 * @returns {(...args: Arguments) => Result}
 */
export function memoize(compute) {
  /** @type {{args: Arguments, result: Result} | undefined} */
  let last;
  return (...args) => {
    if (!last || last.args.some((arg, i) => arg !== args[i])) last = { args, result: compute(...args) };
    return last.result;
  };
}
