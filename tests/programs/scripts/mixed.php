<?php
// Usage: mixed.php TURNS. Calls in every way and does little else, so that samples land in between.
class Box {
    function __construct(public $value) { }
    function __get($name) { return leaf($this->value); }
}
function leaf($value) { return $value + 1; }
function mapped($value) { return leaf($value); }
function inner() { yield leaf(1); yield 2; }
function outer() { yield from inner(); }
function failing() { throw new Exception; }
function turn($sum) {
    $sum += (new Box(1))->other + array_sum(array_map('mapped', [1, 2, 3]));
    foreach (outer() as $value) $sum += $value;
    try { failing(); } catch (Exception $error) { }
    return leaf($sum) % 1000;
}
for ($i = $sum = 0; $i < $argv[1] * 10; $i++) $sum = turn($sum);
echo "$sum\n";
