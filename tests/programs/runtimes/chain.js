// Usage: node chain.js MILLISECONDS
'use strict';

const addon = { exports: {} };
process.dlopen(addon, './libnative.so');
const spin = /** @type {() => number} */ (addon.exports);

// Each call is long, so that there are too few for V8 to inline these.
function inner() { spin(); spin(); spin(); return spin() + 1; }
function middle() { return inner() + 1; }
function outer() { return middle() + 1; }

const endMs = outer() + Number(process.argv[2]);
while (outer() < endMs);
console.log('done');
