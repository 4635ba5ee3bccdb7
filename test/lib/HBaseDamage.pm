# Damage for a store's file and for input, and a way to try statements on it.
# The functions for files change an image, given by reference, and say what they
# did.  All draw on rand(), which the caller seeds.
package HBaseDamage;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);

our @EXPORT_OK = qw(page_count flip_bit flip_in_header flip_in_payload
  zero_page swap_pages replace_page cut_at scramble mutate create_attempt attempts);

my $PAGE = 8192;
my $HEADER = 64;

sub page_count { my ($image) = @_; return length($$image) / $PAGE; }

# The bytes of the page that are in use, by its pd_lower; at least one.
sub payload_size
{
	my ($image, $page) = @_;
	my $size = unpack('S', substr $$image, $page * $PAGE + 12, 2) - $HEADER;

	return $size > 0 ? $size : 1;
}

sub flip_bit
{
	my ($image, $page, $offset, $bit) = @_;

	$bit //= int rand 8;
	vec($$image, ($page * $PAGE + $offset) * 8 + $bit, 1) ^= 1;
	return "bit $bit of byte $offset of page $page flipped";
}

# Mostly in PostgreSQL's part of the header, and otherwise in the padding.
sub flip_in_header
{
	my ($image, $page) = @_;

	return flip_bit($image, $page, int rand(rand() < 0.8 ? 24 : $HEADER));
}

sub flip_in_payload
{
	my ($image, $page) = @_;

	return flip_bit($image, $page,
		$HEADER + int rand payload_size($image, $page));
}

sub zero_page
{
	my ($image, $page) = @_;

	substr $$image, $page * $PAGE, $PAGE, "\0" x $PAGE;
	return "page $page zeroed";
}

sub swap_pages
{
	my ($image, $page, $other) = @_;
	my $old = substr $$image, $page * $PAGE, $PAGE,
	  substr($$image, $other * $PAGE, $PAGE);

	substr $$image, $other * $PAGE, $PAGE, $old;
	return "pages $page and $other swapped";
}

# By the same page of another file, as a misdirected write would.
sub replace_page
{
	my ($image, $page, $source) = @_;

	substr $$image, $page * $PAGE, $PAGE,
	  substr($$source . "\0" x length $$image, $page * $PAGE, $PAGE);
	return "page $page replaced";
}

sub cut_at
{
	my ($image, $size) = @_;

	$$image = substr $$image, 0, $size;
	return "cut to $size bytes";
}

# For a build without checksums: a few telling values, over what is in use.
sub scramble
{
	my ($image, $page) = @_;
	my @values = ("\0", "\x01", "\x7F", "\x80", "\xFF", "\0" x 4, "\xFF" x 4);
	my @done;

	for (0 .. rand 3)
	{
		my $offset = $HEADER + int rand payload_size($image, $page);
		my $value = $values[ rand @values ];

		if (rand() < 0.5 || $offset + length $value > $PAGE)
		{
			push @done, flip_bit($image, $page, $offset);
			next;
		}
		substr $$image, $page * $PAGE + $offset, length $value, $value;
		push @done, sprintf '%s put at byte %d of page %d',
		  unpack('H*', $value), $offset, $page;
	}
	return join ', ', @done;
}

# A copy of the string with a few pieces dropped, repeated, or replaced by one
# of the tokens.
sub mutate
{
	my ($string, @tokens) = @_;

	for (0 .. rand 2)
	{
		my $offset = int rand 1 + length $string;
		my $piece = substr $string, $offset, rand(rand() < 0.8 ? 3 : 20);
		my @choices = ('', $piece x (2 + rand 40), ($tokens[ rand @tokens ]) x 4);

		substr $string, $offset, length $piece, $choices[ rand @choices ];
	}
	return $string;
}

# attempt() gives a statement's one row, or else its error, and undoes it.
sub create_attempt
{
	return <<~'SQL';
		CREATE FUNCTION attempt(statement text) RETURNS text LANGUAGE plpgsql AS $$
		DECLARE
			result record;
			detail text;
		BEGIN
			EXECUTE statement INTO result;
			RAISE SQLSTATE 'HB000';
		EXCEPTION
			WHEN SQLSTATE 'HB000' THEN RETURN result;
			WHEN OTHERS THEN
				GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
				RETURN translate(format('ERROR %s %s %s', SQLSTATE, SQLERRM, detail), E'\n', ' ');
		END $$;
		SQL
}

sub attempts
{
	my (@statements) = @_;

	return join '', map { "SELECT attempt(\$q\$$_\$q\$);\n" } @statements;
}

1;
