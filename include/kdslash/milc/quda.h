/* MILC includes a header of this name. It has the constants that MILC's calls need, for libkdslash_milc. */
#ifndef KDSLASH_MILC_QUDA_H
#define KDSLASH_MILC_QUDA_H

/* The library prints only its errors and failures, whichever of these it is given. */
typedef enum { QUDA_SILENT, QUDA_SUMMARIZE, QUDA_VERBOSE, QUDA_DEBUG_VERBOSE } QudaVerbosity;

typedef enum { QUDA_EVEN_PARITY, QUDA_ODD_PARITY } QudaParity;

#endif
