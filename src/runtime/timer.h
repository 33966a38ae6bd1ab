// The library that times a program's kernels for `autordc tune`, which compiles it against the user's own CUPTI. The
// driver loads it, as CUDA_INJECTION64_PATH asks. Each process writes a file into the trial's folder:
//
//     kernel LAUNCHES NANOSECONDS REGISTERS THREADS NAME
//     error STATUS      a call of CUDA's has returned that
//     cupti TEXT        nothing can be timed
//     end
#pragma once

#include <cupti.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct total {
  const char* name;
  unsigned long long launches, nanoseconds;
  int registers, threads;  // Those of its longest launch.
  unsigned long long longest;
};

enum { kBufferBytes = 1 << 20, kStatusCount = 1000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void* totals;
static _Atomic char was_returned[kStatusCount];
static FILE* report;
static pid_t timed_process;

static int compare_names(const void* one, const void* other) {
  return strcmp(((const struct total*)one)->name, ((const struct total*)other)->name);
}

static struct total* total_of(const char* name) {
  struct total wanted = {.name = name};
  struct total** known = tfind(&wanted, &totals, compare_names);
  if (known) return *known;

  struct total* added = calloc(1, sizeof *added);
  added->name = strdup(name);
  tsearch(added, &totals, compare_names);
  return added;
}

// Later versions of the record only add to this one.
static void add_launch(const CUpti_ActivityKernel9* kernel) {
  struct total* total = total_of(kernel->name);
  unsigned long long nanoseconds = kernel->end - kernel->start;
  total->launches += 1;
  total->nanoseconds += nanoseconds;
  if (nanoseconds < total->longest) return;

  total->longest = nanoseconds;
  total->registers = kernel->registersPerThread;
  total->threads = kernel->blockX * kernel->blockY * kernel->blockZ;
}

static void CUPTIAPI give_buffer(uint8_t** buffer, size_t* bytes, size_t* most_records) {
  *buffer = calloc(1, kBufferBytes);
  *bytes = kBufferBytes;
  *most_records = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t bytes, size_t filled) {
  pthread_mutex_lock(&mutex);
  CUpti_Activity* record = NULL;
  while (cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS) {
    const CUpti_ActivityKernel9* kernel = (const CUpti_ActivityKernel9*)record;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->name && kernel->end > kernel->start)
      add_launch(kernel);
  }
  pthread_mutex_unlock(&mutex);
  free(buffer);
}

// Many programs check no status. One whose kernel has crashed, or was never launched, would only look fast.
static void CUPTIAPI note_status(void* unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  const CUpti_CallbackData* call = data;
  if (call->callbackSite != CUPTI_API_EXIT || !call->functionReturnValue) return;
  unsigned status = *(const CUresult*)call->functionReturnValue;
  if (status < kStatusCount && status != CUDA_SUCCESS && status != CUDA_ERROR_NOT_READY) was_returned[status] = 1;
}

static void write_total(const void* node, VISIT visit, int depth) {
  const struct total* total = *(struct total* const*)node;
  if (visit != postorder && visit != leaf) return;
  fprintf(report, "kernel %llu %llu %d %d %s\n", total->launches, total->nanoseconds, total->registers, total->threads,
          total->name);
}

static void write_report(void) {
  if (getpid() != timed_process) return;
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);

  pthread_mutex_lock(&mutex);
  twalk(totals, write_total);
  pthread_mutex_unlock(&mutex);
  for (int status = 0; status < kStatusCount; ++status) {
    if (was_returned[status]) fprintf(report, "error %d\n", status);
  }
  fputs("end\n", report);
  fclose(report);
}

static CUptiResult start_cupti(void) {
  CUpti_SubscriberHandle subscriber;
  CUptiResult result = cuptiSubscribe(&subscriber, note_status, NULL);
  if (result == CUPTI_SUCCESS) result = cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
  if (result == CUPTI_SUCCESS) result = cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
  if (result == CUPTI_SUCCESS) result = cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  return result;
}

int InitializeInjection(void) {
  char path[4096];
  timed_process = getpid();
  snprintf(path, sizeof path, "%s/%d.times", getenv("__autordc_trial"), timed_process);
  report = fopen(path, "we");
  if (!report) return 1;

  const CUptiResult result = start_cupti();
  if (result == CUPTI_SUCCESS) {
    atexit(write_report);
    return 1;
  }

  const char* text = "an unknown error";
  cuptiGetResultString(result, &text);
  fprintf(report, "cupti %s (%d)\n", text, result);
  fclose(report);
  return 1;
}
