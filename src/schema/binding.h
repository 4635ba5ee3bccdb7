/*
 * binding.h
 *		The tie between a foreign table and its backing relation: an automatic
 *		dependency of the store on the table.
 */
#ifndef HB_BINDING_H
#define HB_BINDING_H

/* Each is InvalidOid if there is no such partner. */
extern Oid hb_store_of(Oid relid);
extern Oid hb_table_of(Oid storeid);

#endif /* HB_BINDING_H */
