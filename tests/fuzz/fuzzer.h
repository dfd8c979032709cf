/* What each fuzzer defines, for libFuzzer and for replay_corpus.c. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
