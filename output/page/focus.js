/* Keeping the keyboard's focus on the page while its parts come and go. */

/**
 * Put the focus where the keys of a view work: on its graph, on its table's row, or on itself.
 * @param {HTMLElement} view
 */
export function focusView(view) {
  const home = view.querySelector('[tabindex="0"]');
  (home instanceof HTMLElement ? home : view).focus({ preventScroll: true });
}

/**
 * Run `change`. If that hides or removes the element that has the focus, `view` gets it.
 * @param {HTMLElement} view
 * @param {() => void} change
 */
export function keepingFocus(view, change) {
  const before = document.activeElement;
  change();
  const now = document.activeElement;
  if (!(before instanceof HTMLElement) || before === document.body) return;
  if (now !== document.body && now?.checkVisibility()) return;
  // An element that was only moved has lost the focus too.
  if (before.checkVisibility()) before.focus({ preventScroll: true });
  else focusView(view);
}
