// Says that it is ready, and waits for a byte of input in an interpreted function.
function awaitOrders() {
  console.log("ready");
  require("fs").readSync(0, Buffer.alloc(1));
}
awaitOrders();
