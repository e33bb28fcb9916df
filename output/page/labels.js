/* Fitting the name of a function into a box. */

const NARROWEST_PX = 24;
/** Names can run to many thousands of letters. */
const LONGEST = 2000;

/**
 * A name's shorter and shorter forms: without type arguments, then without outer scopes, which
 * siblings mostly share.
 * @param {string} name
 */
function formsOf(name) {
  let plain = name;
  for (let last = ""; plain !== last; ) [last, plain] = [plain, plain.replace(/(?<=\w)<[^<>]+>/g, "")];
  const scopes = [...plain.matchAll(/::|(?<!\.)\./g)].map((found) => found.index + found[0].length);
  // The dots of a file's name, as in libc.so.6+0x1a40, set off no scope.
  if (/[ [@]|\+0x/.test(plain)) return [name, plain];
  return [name, plain, ...scopes.slice(-2).map((start) => `…${plain.slice(start)}`)];
}

/**
 * As much of a name as fits.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} width
 */
export function fit(context, name, width) {
  if (width < NARROWEST_PX) return "";
  const excess = (/** @type {string} */ text) => context.measureText(text).width / width;
  const forms = formsOf(name.slice(0, LONGEST));
  let text = forms.find((form) => excess(form) <= 1);
  if (text !== undefined) return text;
  text = forms[forms.length - 1].replace(/^…/, "");
  for (let ratio = excess(text); ratio > 1 && text.length > 2; ratio = excess(text))
    text = `${text.slice(0, Math.max(Math.min(text.length / ratio, text.length - 1) - 1, 1))}…`;
  return text;
}
