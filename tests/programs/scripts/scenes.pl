# Calls probe in many ways. Each call prints Perl's own trace, outermost first, and then works.
use strict;
use warnings;

sub cpu_s { my ($user, $system) = times; $user + $system }

sub probe {
    my ($place, @frames);
    for (my $level = 0; my @call = caller $level; $level++) {
        next if $call[3] eq '(eval)' && !defined $call[6];
        unshift @frames, [$call[3] eq '(eval)' ? '<main>' : $call[3], $place] if $place;
        $place = "$call[1]:$call[2]";
    }
    print '[', join(',', map { qq(["$_->[0]","$_->[1]"]) } ['<main>', $place], @frames), "]\n";
    for (my $end = cpu_s() + 0.045; cpu_s() < $end;) { for (1 .. 20000) { } }
    1;
}

package Shop::Cart {
    use overload '+' => \&add;
    sub add { ::probe() }
    sub new { bless {}, shift }
    sub weigh {
        for my $turn (1) {
            if ($turn) {
                my $result = 0;
                $result += ::probe();
            }
        }
    }
    sub DESTROY { ::probe() }
}

sub recover {
    eval {
        my $result = probe();
        die;
    };
    probe();
}

sub deep { $_[0] ? deep($_[0] - 1) : probe() }
sub jump { goto &deep }
sub by_probe { probe() }

probe();
{
    my $cart = Shop::Cart->new;
    $cart->weigh;
    my $sum = $cart + 1;
    undef $cart;
}
recover();
deep(3);
jump(0);
my $anonymous = sub {
    probe();
};
$anonymous->();
my @sorted = sort by_probe 1, 2;
@sorted = sort { my $order = probe(); $order } 1, 2;
eval "\nprobe()";
open my $part, '>', 'part.pl' or die;
print $part "\n\nprobe();";
close $part;
require './part.pl';
