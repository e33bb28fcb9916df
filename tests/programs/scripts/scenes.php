<?php
// Calls probe() in many ways. Each call prints PHP's own trace, outermost first, and then works.
namespace Shop;

function cpu_ms() {
    $used = getrusage();
    return ($used['ru_utime.tv_sec'] + $used['ru_stime.tv_sec']) * 1e3
        + ($used['ru_utime.tv_usec'] + $used['ru_stime.tv_usec']) / 1e3;
}

function probe() {
    $trace = debug_backtrace();
    $frames = [];
    foreach ($trace as $i => $call) {
        $caller = $trace[$i + 1] ?? ['function' => 'require'];
        $name = preg_replace(['/.*\{closure.*/s', '/^(require|eval)$/'], ['{closure}', '{main}'], $caller['function']);
        $class = isset($caller['class']) ? explode("\0", $caller['class'])[0] . '::' : '';
        array_unshift($frames, [$class . $name, isset($call['file']) ? "$call[file]:$call[line]" : '']);
    }
    echo json_encode($frames), "\n";
    for ($end = cpu_ms() + 40; cpu_ms() < $end;) for ($i = 0; $i < 20000; $i++);
}

trait Priced { function price() { probe(); } }

class Cart {
    use Priced;
    function __construct($probes = false) { if ($probes) probe(); }
    static function make() {
        return new Cart(true);
    }
    function __call($name, $arguments) { probe(); }
    function each() {
        array_map(function () {
            probe();
        }, [1]);
    }
}

class Lease { function __destruct() { probe(); } }

function inner() { probe(); yield 1; }
function middle() { yield from inner(); }
function next_to_outer() { yield from middle(); }
function outer() {
    yield from next_to_outer();
}

function recover() {
    try {
        throw new \Exception;
    } catch (\Exception $error) {
        probe();
    }
}

function größe($depth) { $depth ? größe($depth - 1) : probe(); }

function in_fiber() {
    \Fiber::suspend();
    probe();
}

probe();
Cart::make()->price();
(new Cart)->missing();
(new Cart)->each();
new Lease;
foreach (outer() as $value);
recover();
größe(3);
(new class { function run() { probe(); } })->run();
$pair = [2, 1];
usort($pair, fn($one, $other) => probe() ?? 1);
eval("\n\\Shop\\probe();");
file_put_contents('part.php', "<?php\n\n\\Shop\\probe();");
require 'part.php';
if (PHP_VERSION_ID >= 80100) {
    $fiber = new \Fiber('Shop\in_fiber');
    $fiber->start();
    $fiber->resume();
}
