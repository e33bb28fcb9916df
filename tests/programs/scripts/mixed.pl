# Usage: mixed.pl TURNS. Calls in every way and does little else, so that samples land in between.
sub Box::new { bless [leaf(1)], 'Box' }
sub Box::DESTROY { leaf(2) }
sub leaf { $_[0] + 1 }
sub order { leaf($a) <=> $b }
sub failing { die "on purpose\n" }

sub turn {
    my $sum = shift;
    Box::new();
    $sum += $_ for sort order 3, 1, 2;
    eval { failing() };
    leaf($sum) % 1000;
}

my $sum = 0;
$sum = turn($sum) for 1 .. $ARGV[0] * 2;
print "$sum\n";
