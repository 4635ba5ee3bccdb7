# Runs the fenced code blocks of a page of docs against test servers, so that a
# guide cannot say what does not work.  A block without a language is output,
# and is left alone.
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

	while ($markdown =~ /^\#+[ ](\N+)|^([ ]*)```(\w*)\n(.*?)^\2```$/gmsx)
	{
		my ($title, $indent, $language, $text) = ($1, $2, $3, $4);

		$heading = $title // $heading;
		next unless $language;
		$text =~ s/^$indent//gm;
		push @blocks, { heading => $heading, language => $language, text => $text };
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

# Uses up the next block under the heading.  Returns its text, and in list
# context its language too.  Of two substitutions that match, the longer wins.
sub take
{
	my ($self, $heading) = @_;
	my $block = first { $_->{heading} eq $heading && !$_->{taken} } @{ $self->{blocks} }
	  or die "$self->{page} has no further block under \"$heading\"";
	my $with = $self->{substitutions};
	my $pattern = join '|', map { quotemeta } sort { length $b <=> length $a } keys %$with;
	my $text = %$with ? $block->{text} =~ s/($pattern)/$with->{$1}/gr : $block->{text};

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

# Runs the next block under the heading and returns its output, or dies.  An
# "sql" block goes to psql, an "sh" block to bash with libpq pointed at the
# node, and an "ini" block to the end of the node's postgresql.conf.
sub run
{
	my ($self, $heading, $node, $database) = @_;
	my ($text, $language) = $self->take($heading);

	$database //= 'postgres';
	return $node->safe_psql($database, $text) if $language eq 'sql';
	return run_shell($node, $database, $text) if $language eq 'sh';
	return $node->append_conf('postgresql.conf', $text) if $language eq 'ini';
	die "cannot run the $language block under \"$heading\"";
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
