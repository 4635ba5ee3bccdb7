/*
 * tap.h
 *		The Test Anything Protocol, for unit tests.
 *
 * Include it after postgres_fe.h, call tap_ok() for each check, and end main()
 * with "return tap_done();".
 */
#ifndef HB_TAP_H
#define HB_TAP_H

static int tap_checks;
static int tap_failures;

static inline bool tap_ok(bool passed, const char *format, ...)
	pg_attribute_printf(2, 3);

/* Report one check, and return its outcome. */
static inline bool
tap_ok(bool passed, const char *format, ...)
{
	va_list args;

	tap_failures += !passed;
	printf("%s %d - ", passed ? "ok" : "not ok", ++tap_checks);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	printf("\n");
	fflush(stdout);
	return passed;
}

/* Print the plan, and return the exit status. */
static inline int
tap_done(void)
{
	printf("1..%d\n", tap_checks);
	return tap_failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif /* HB_TAP_H */
