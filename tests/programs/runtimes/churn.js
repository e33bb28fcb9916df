// Makes pairs of functions that live for a few collections. Needs --expose-gc.
'use strict';

/** @type {Function[]} */
const kept = [];

/** @param {number} number */
function round(number) {
  kept[number % 8] = new Function('collect', `
    function inner${number}() { collect(); for (const end = Date.now() + 5; Date.now() < end;); }
    return function outer${number}() { inner${number}(); };`)(globalThis.gc);
  for (const outer of kept) if (outer) outer();
}

for (let number = 0; number < 16; number++) round(number);
