/* The part of the MEX interface that the gateway uses, as host.c provides it. */
#ifndef CAIRN_TESTS_MEX_H
#define CAIRN_TESTS_MEX_H

#include <stdbool.h>
#include <stddef.h>

#define MX_HAS_INTERLEAVED_COMPLEX 1

typedef struct mxArray mxArray;
typedef size_t mwSize;
typedef enum mxComplexity { mxREAL, mxCOMPLEX } mxComplexity;

typedef enum mxClassID {
    mxCELL_CLASS,
    mxCHAR_CLASS,
    mxLOGICAL_CLASS,
    mxDOUBLE_CLASS,
    mxSINGLE_CLASS,
    mxINT8_CLASS,
    mxUINT8_CLASS,
    mxINT16_CLASS,
    mxUINT16_CLASS,
    mxINT32_CLASS,
    mxUINT32_CLASS,
    mxINT64_CLASS,
    mxUINT64_CLASS
} mxClassID;

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[]);

__attribute__((format(printf, 2, 3))) void mexErrMsgIdAndTxt(const char *id, const char *format,
                                                             ...);
int mexAtExit(void (*function)(void));
void mexLock(void);
void mexUnlock(void);
bool mexIsLocked(void);

void *mxMalloc(size_t size);
void mxFree(void *ptr);
mxArray *mxCreateLogicalArray(mwSize rank, const mwSize *dims);
mxArray *mxCreateLogicalScalar(bool value);
mxArray *mxCreateNumericMatrix(mwSize m, mwSize n, mxClassID class_id, mxComplexity complexity);
mxArray *mxCreateUninitNumericArray(mwSize rank, const mwSize *dims, mxClassID class_id,
                                    mxComplexity complexity);

bool mxIsChar(const mxArray *array);
bool mxIsComplex(const mxArray *array);
bool mxIsLogical(const mxArray *array);
bool mxIsNumeric(const mxArray *array);
bool mxIsSparse(const mxArray *array);
mxClassID mxGetClassID(const mxArray *array);
const char *mxGetClassName(const mxArray *array);
void *mxGetData(const mxArray *array);
const mwSize *mxGetDimensions(const mxArray *array);
mwSize mxGetNumberOfDimensions(const mxArray *array);
size_t mxGetNumberOfElements(const mxArray *array);
int mxGetString(const mxArray *array, char *text, mwSize size);

#endif
