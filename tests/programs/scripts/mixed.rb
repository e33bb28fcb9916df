# Usage: mixed.rb TURNS. Calls in every way and does little else, so that samples land in between.
class Box
  def initialize(value)
    @value = leaf(value)
  end
end

def leaf(value) = value + 1
def yielding = yield(1)
def failing = raise('on purpose')

def turn(sum)
  Box.new(1)
  [1, 2, 3].each_index { |index| sum += leaf(index) }
  yielding { |value| sum += value }
  begin
    failing if sum % 8 == 0
  rescue StandardError
    sum += 1
  end
  leaf(sum) % 1000
end

count = sum = 0
turns = ARGV[0].to_i * 10
sum = turn(sum) while (count += 1) < turns
puts sum
