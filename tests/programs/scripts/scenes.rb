# Calls probe in many ways. Each call prints Ruby's own trace, outermost first, and then works.
def cpu_ms = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :millisecond)

def probe
  frames = caller_locations.reverse.map { |frame| [frame.label, "#{frame.absolute_path || frame.path}:#{frame.lineno}"] }
  puts frames.inspect.gsub('\\#', '#')
  stop = cpu_ms + 40
  (count = 0; count += 1 while count < 20_000) while cpu_ms < stop
  1
end

module Priced
  def price = probe
end

module Shop
  class Cart
    include Priced
    probe

    def self.make
      [1].each_index do
        [1].each_index { probe }
      end
      allocate
    end

    def <=>(_other)
      'text' =~ /x/
      probe
    end

    def method_missing(*) = probe
    define_method(:defined) { probe }
  end
end

def recover
  raise 'on purpose'
rescue StandardError
  nil
ensure
  probe
end

def deep(levels) = levels.zero? ? probe : deep(levels - 1)

def in_fiber
  Fiber.yield
  probe
end

probe
cart = Shop::Cart.make
cart.price
cart.missing
cart.defined
[cart, cart].sort
recover
deep(3)
Class.new { def anonymous = probe }.allocate.anonymous
# Its table of lines has several blocks.
eval("def long(at)\n#{(1..300).map { |line| "probe if at == #{line}\n" }.join}end", binding, '/long.rb')
long(2)
long(40)
long(299)
File.write('part.rb', "\n\nprobe")
load './part.rb'
Thread.new { probe }.join
fiber = Fiber.new { in_fiber }
2.times { fiber.resume }
