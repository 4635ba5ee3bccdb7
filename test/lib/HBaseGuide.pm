# Runs the fenced code blocks of a page of docs against test servers, so that a
# guide cannot say what does not work.  A block without a language that directly
# follows one is its output, and is checked.
package HBaseGuide;

use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use File::Spec;
use IPC::Run;
use List::Util qw(first);
use PostgreSQL::Test::Utils;
use Test::More;

my $ROOT = File::Spec->rel2abs(dirname(__FILE__) . '/../..');

# The page is a path from the top of the checkout.  Pairs of a text in its
# blocks and what to put in its place, such as a host or a path, may follow.
sub new
{
	my ($class, $page, %substitutions) = @_;
	my $markdown = slurp_file("$ROOT/$page");
	my ($heading, @blocks);
	my $output = qr/\s*^[ ]*```\n(.*?)^[ ]*```$/msx;

	while ($markdown =~ /^\#+[ ](\N+)|^([ ]*)```(\w*)\n(.*?)^\2```(?=\n)(?:$output)?/gmsx)
	{
		my ($title, $indent, $language, $text, $shown) = ($1, $2, $3, $4, $5);

		$heading = $title // $heading;
		next unless $language;
		$text =~ s/^$indent//gm;
		push @blocks,
		  { heading => $heading, language => $language, text => $text, shown => $shown };
	}
	return bless { page => $page, blocks => \@blocks, substitutions => \%substitutions }, $class;
}

# Adds substitutions, or changes them.
sub substitute
{
	my ($self, %substitutions) = @_;

	$self->{substitutions} = { %{ $self->{substitutions} }, %substitutions };
	return;
}

# Of two substitutions that match, the longer wins.
sub adapt
{
	my ($self, $text) = @_;
	my $with = $self->{substitutions};
	my $pattern = join '|', map { quotemeta } sort { length $b <=> length $a } keys %$with;

	return %$with ? $text =~ s/($pattern)/$with->{$1}/gr : $text;
}

sub next_block
{
	my ($self, $heading) = @_;

	return (first { $_->{heading} eq $heading && !$_->{taken} } @{ $self->{blocks} })
	  // die "$self->{page} has no further block under \"$heading\"";
}

# Uses up the next block under the heading.  Returns its text, and in list
# context its language too.
sub take
{
	my ($self, $heading) = @_;
	my $block = $self->next_block($heading);
	my $text = $self->adapt($block->{text});

	$block->{taken} = 1;
	return wantarray ? ($text, $block->{language}) : $text;
}

# Its output goes to a file, since a server that it starts would hold a pipe
# open.
sub run_shell
{
	my ($node, $database, $script) = @_;
	my $directory = $node->basedir;
	my $output = "$directory/guide.out";

	local @ENV{qw(PGHOST PGPORT PGDATABASE PGDATA)} =
	  ($node->host, $node->port, $database, $node->data_dir);
	IPC::Run::run([ 'env', "--chdir=$directory", qw(bash -euo pipefail -c), $script ],
		'<', File::Spec->devnull, '>', $output)
	  or die "these commands failed:\n$script" . slurp_file($output);
	return slurp_file($output) =~ s/\n\z//r;
}

# Messages and then rows, which are a table if the page shows one.
sub run_shown_sql
{
	my ($node, $database, $sql, $shown) = @_;
	my @table = qw(--pset=format=aligned --pset=tuples_only=off --pset=footer=off);
	my (undef, $rows, $messages) =
	  $node->psql($database, $sql, extra_params => $shown =~ /^-[-+]+$/m ? \@table : []);

	return join "\n", grep { length } $messages =~ s/^psql:<stdin>:\d+: //gmr, $rows;
}

# Spacing does not count, nor the decimals that PostgreSQL 18 gives actual rows.
# In what is shown, "..." stands for any text within a line.
sub check_output
{
	my ($got, $shown, $name) = @_;

	for ($got, $shown)
	{
		s/-{3,}/---/g;
		s/(rows=\d+)[.]00/$1/g;
	}
	my $pattern = join '\s+', map { quotemeta($_) =~ s/(?:\\[.]){3}/\\N*/gr } split ' ', $shown;

	return like($got, qr/\A\s*$pattern\s*\z/, $name);
}

# Runs the next block under the heading and returns its output, or dies.  An
# "sql" block goes to psql, an "sh" block to bash with libpq pointed at the
# node, and an "ini" block to the end of the node's postgresql.conf.
sub run
{
	my ($self, $heading, $node, $database) = @_;
	my $shown = $self->next_block($heading)->{shown};
	my ($text, $language) = $self->take($heading);
	my $output;

	$database //= 'postgres';
	return $node->append_conf('postgresql.conf', $text) if $language eq 'ini';
	die "cannot run the $language block under \"$heading\"" if $language !~ /^(?:sql|sh)$/;
	$output =
		$language eq 'sh' ? run_shell($node, $database, $text)
	  : defined $shown ? run_shown_sql($node, $database, $text, $shown)
	  : $node->safe_psql($database, $text);
	check_output($output, $self->adapt($shown), "$self->{page}: the output under \"$heading\"")
	  if defined $shown;
	return $output;
}

# Runs all blocks that are left, in order.
sub run_all
{
	my ($self, $node, $database) = @_;

	$self->run($_->{heading}, $node, $database) for grep { !$_->{taken} } @{ $self->{blocks} };
	return $self->all_used;
}

# Test that no block was left out, except under the given headings.
sub all_used
{
	my ($self, @except) = @_;
	my %excepted = map { $_ => 1 } @except;
	my @unused = grep { !$excepted{$_} }
	  map { $_->{taken} ? () : $_->{heading} } @{ $self->{blocks} };

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(join(', ', @unused), '', "every block of $self->{page} was used");
}

1;
