// Usage: node chain.js MILLISECONDS
'use strict';

const addon = { exports: {} };
process.dlopen(addon, './libnative.so');
const spin = /** @type {() => number} */ (addon.exports);

function inner() { return spin() + 1; }
function middle() { return inner() + 1; }
function outer() { return middle() + 1; }

const endMs = outer() + Number(process.argv[2]);
while (outer() < endMs);
console.log('done');
