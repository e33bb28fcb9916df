// Compiles its one hot function fully, says so, and then runs it until it is killed.
function compiledEarly(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0;
  return sum;
}

for (let i = 0; i < 20000; i++) compiledEarly(1000);
console.log("ready");
setInterval(compiledEarly, 0, 1e7);
