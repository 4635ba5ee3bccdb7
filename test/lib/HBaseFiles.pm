# Makes HFiles, through hfile.py.
package HBaseFiles;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use File::Basename qw(dirname);
use IPC::Run;
use JSON::PP;

our @EXPORT_OK = qw(write_hfiles put marker ttl_tag);

my %TYPES = (version => 8, family_version => 10, column => 12, family => 14);

# Takes pairs of a path and its cells, or of a path and hfile.py's options.
sub write_hfiles
{
	my (%files) = @_;

	$_ = { cells => $_ } for grep { ref eq 'ARRAY' } values %files;
	IPC::Run::run([ 'python3', dirname(__FILE__) . '/hfile.py' ],
		'<', \JSON::PP->new->ascii->encode(\%files))
	  or die 'could not write HFiles';
	return;
}

# The row, qualifier, timestamp and value; then a sequence ID and tags, if any.
sub put
{
	my ($row, $qualifier, $ts, $value, @rest) = @_;
	my $sequence = shift @rest // 0;

	return [ "$row", "$qualifier", 0 + $ts, "$value", 4, 0 + $sequence, \@rest ];
}

sub marker
{
	my ($type, $row, $qualifier, $ts, $sequence) = @_;

	return [ "$row", "$qualifier", 0 + $ts, '', $TYPES{$type}, 0 + ($sequence // 0), [] ];
}

sub ttl_tag
{
	my ($milliseconds) = @_;

	return pack 'C q>', 8, $milliseconds;
}

1;
