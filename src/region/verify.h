/*
 * verify.h
 *		Checking a store from its pages up.
 *
 * A check is a function that reports what it finds.  It runs in a
 * subtransaction, so a data_corrupted error is reported too, and the next check
 * goes on.  Nothing is locked, and a standby can be checked.
 */
#ifndef HB_VERIFY_H
#define HB_VERIFY_H

#include "region/manifest.h"

typedef struct HbVerifier
{
	/* Set by the caller.  problem is valid during the call. */
	void (*report)(const struct HbVerifier *verifier, const char *problem);
	void *arg;

	/* What is being checked; region and run may be NULL */
	const HbTable *tree;
	const HbRegion *region;
	const HbRun *run;
} HbVerifier;

typedef void (*HbCheck)(HbVerifier *verifier, void *arg);

/* Check all of the table's trees. */
extern void hb_verify(HbVerifier *verifier, const HbTable *table);

/* Run one check.  False if an error ended it. */
extern bool hb_verify_try(HbVerifier *verifier, HbCheck check, void *arg);

extern void hb_verify_report(const HbVerifier *verifier, const char *format, ...)
	pg_attribute_printf(2, 3);

/* verify_run.c: the check of verifier->run */
extern void hb_verify_run(HbVerifier *verifier, void *arg);

/* verify_index.c: the check of verifier->tree against arg, its HbTable */
extern void hb_verify_index(HbVerifier *verifier, void *arg);

#endif /* HB_VERIFY_H */
