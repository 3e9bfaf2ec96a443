# Builds the suite's programs with one compiler for one device. `cargo xtask fixtures libomptarget` runs it.
#
# BUILD      The name of the result's folder. It starts with host, gfx or sm_, and ends with clang's version.
# OPENMP_CC  Clang, with the flags that select the device.
# ONLY       The programs to build, if not all.

TARGET := ../../../../target
OUT := $(TARGET)/fixtures/libomptarget/$(BUILD)
OBJECTS := $(TARGET)/libomptarget/$(BUILD)
# This folder has links to omp.h and libomp, and in `19` to the other libraries of LLVM 19.
RUNTIME := $(abspath $(TARGET)/libomptarget/runtime)

# Each folder, and each source beside them but check.c, is one program. A source named lib* is a shared library.
PROGRAMS := $(patsubst %/,%,$(wildcard */)) $(basename $(filter-out check.c lib%,$(wildcard *.c *.cpp)))
LIBRARIES := $(addsuffix .so,$(basename $(wildcard lib*)))

DEVICE := $(if $(filter host%,$(BUILD)),CPU,$(if $(filter gfx%,$(BUILD)),AMD,NVIDIA))
ONLY := $(filter-out $(if $(filter CPU,$(DEVICE)),drivers),$(PROGRAMS)) $(LIBRARIES)
COMMON := -fopenmp -O$(if $(filter CPU,$(DEVICE)),0,2) -fPIC
COMPILE := $(COMMON) -fopenmp-version=52 -fopenmp-extensions -gline-tables-only -fno-exceptions \
  -Wall -Werror -Qunused-arguments -D_GNU_SOURCE -DDEVICE=$(DEVICE) -I. -idirafter $(RUNTIME)/include
LINK := $(COMMON) -fuse-ld=lld -L$(RUNTIME) -Wl,-rpath,'$$ORIGIN'
ifneq ($(filter %-19,$(BUILD)),)
  LINK += -L$(RUNTIME)/19 $(if $(filter CPU,$(DEVICE)),,$(RUNTIME)/19/libomptarget.devicertl.a)
endif

objects_of = $(patsubst %,$(OBJECTS)/%.o,$(wildcard $(1).c $(1).cpp $(1)/*.c $(1)/*.cpp))

all: $(addprefix $(OUT)/,$(ONLY))

$(OUT)/registration: $(OUT)/liblinked.so

$(OBJECTS)/%.o: % $(wildcard *.h) Makefile
	@mkdir -p $(@D) $(OUT)
	$(OPENMP_CC) $(COMPILE) -c $< -o $@

.SECONDARY:
.SECONDEXPANSION:
$(addprefix $(OUT)/,$(LIBRARIES)): $(OUT)/%.so: $$(call objects_of,$$*)
	$(OPENMP_CC) $^ $(LINK) -shared -Wl,-soname,$(@F) -o $@

$(addprefix $(OUT)/,$(PROGRAMS)): $(OUT)/%: $$(call objects_of,$$*) $(OBJECTS)/check.c.o
	$(OPENMP_CC) $^ $(LINK) -o $@
