# make, make demo and make test need Go, a C compiler and a JDK. JAVA_HOME chooses the JDK.
PREFIX ?= /usr/local
GO ?= go
# Gradle runs on the default JDK, whichever one is being tested.
GRADLE ?= env -u JAVA_HOME gradle

JAVAC := $(if $(JAVA_HOME),$(JAVA_HOME)/bin/javac,$(shell command -v javac))
JDK := $(patsubst %/bin/javac,%,$(realpath $(JAVAC)))
export JAVA_HOME := $(JDK)

JAVA_SOURCES := $(wildcard testdata/java/*.java)
C_FLAGS := -D_GNU_SOURCE -Ibuild/include
C_SOURCES := $(shell find agent jvmti safepoint internal $(wildcard bench testdata) -name '*.[ch]')

# The shim starts the Go runtime itself, and the library exports only its entry points. Its signal
# handlers outlive any attempt to unload it, and must never wait for the dynamic linker.
LINK := -T '$(CURDIR)/internal/injvm/shim/go.ld' -Xlinker '--version-script=$(CURDIR)/agent/exports.map' -Wl,-z,now -Wl,-z,nodelete
# Go would fail where git distrusts the checkout, as in a container that mounts it.
BUILD_FLAGS := -trimpath -buildvcs=false
LIBRARY = CGO_ENABLED=1 $(GO) build $(BUILD_FLAGS) -buildmode=c-shared -ldflags "-w -extldflags \"$(LINK)\""

# $(call library,FILE,FLAGS) builds a library unless its stamp still holds. By itself, go build would
# run cgo again for seconds each time, and overlook a change to the linker's scripts.
stamp = { CGO_ENABLED=1 $(GO) list $(BUILD_FLAGS) -buildmode=c-shared $1 -deps -export -f '{{.BuildID}}' ./agent 2>&1; \
	echo "$(LINK)"; cat internal/injvm/shim/go.ld agent/exports.map; } | cksum
library = now=$$(test ! -f $1 || $(call stamp,$2)); test "$$now" = "$$(cat build/$(notdir $1).stamp 2>/dev/null || echo none)" || \
	{ echo "building $1" && rm -f $1 && $(LIBRARY) $2 -o $1 ./agent && echo "$${now:-$$($(call stamp,$2))}" >build/$(notdir $1).stamp; }

.PHONY: all cli library test-programs tools demo test test-receivers test-recipes test-kernels test-race accuracy soak sanitize fuzz peer lint bench clean

all: cli library api

include internal/injvm/instrument/probes.mk
include packaging/packaging.mk

tools:
	@command -v $(GO) >/dev/null || { echo "Go is missing: install Go 1.26 or later from https://go.dev/dl" >&2; exit 1; }
	@command -v $$($(GO) env CC) >/dev/null || { echo "A C compiler is missing: install gcc or clang" >&2; exit 1; }
	@test -f "$(JDK)/include/jvmti.h" || { echo "A JDK is missing: install one (a JRE is not enough), or set JAVA_HOME" >&2; exit 1; }

# The cgo packages look here, so that plain go commands and editors work after one make.
build/include/jvmti.h: | tools
	@mkdir -p $(@D)
	@ln -sf "$(JDK)"/include/*.h "$(JDK)"/include/linux/*.h $(@D)

# The tag leaves out the library's sources, which only go install needs.
cli: tools
	CGO_ENABLED=0 $(GO) build $(BUILD_FLAGS) -ldflags '-X main.release=$(VERSION)' -tags packaged -o build/bin/jprof ./cmd/jprof

library: build/include/jvmti.h | tools
	@$(call library,build/lib/libjprof.so)

# What the tests run. They make this themselves, in a folder that an ordinary user can read. The
# second library has hooks that inject faults, and that compare the unwinder with JVMTI.
TEST_DIR ?= build/test
test-programs: all
	@$(call library,build/test/libjprof-hooks.so,-tags jproftest)
	mkdir -p "$(TEST_DIR)"
	cp -u build/bin/jprof build/lib/libjprof.so "$(TEST_DIR)"
	test build/test -ef "$(TEST_DIR)" || cp build/test/libjprof-hooks.so "$(TEST_DIR)"
	"$(JDK)/bin/javac" -d "$(TEST_DIR)" $(JAVA_SOURCES)
	$$($(GO) env CC) -O2 -fomit-frame-pointer -shared -fPIC $(C_FLAGS) -o "$(TEST_DIR)/libnatives.so" testdata/native/natives.c -pthread -ldl
	$$($(GO) env CC) -O2 -shared -fPIC -Wl,-z,now $(C_FLAGS) -o "$(TEST_DIR)/libtimers.so" testdata/native/timers.c -pthread
	chmod -R a+rX "$(TEST_DIR)"

demo: all
	@mkdir -p build/demo
	"$(JDK)/bin/javac" -d build/demo testdata/java/Demo.java
	build/bin/jprof run -o build/demo/profile.pb.gz -- "$(JDK)/bin/java" -cp build/demo Demo

# Tests on real JVMs run what Go's test cache cannot see. They measure CPU time, so their packages run one at a time.
JVM_TESTS := ./cmd/jprof ./e2e/... ./stacktrace
test: all
	$(GO) test $(filter-out $(shell $(GO) list $(JVM_TESTS)),$(shell $(GO) list ./...))
	$(GO) test -p 1 -count 1 -timeout 15m $(JVM_TESTS)

# Real servers' receivers have a module of their own, for the sake of all that they import.
test-receivers: all
	cd e2e/receivers && $(GO) test -count 1 .

test-recipes: all
	$(GO) test -count 1 -tags recipes ./e2e/recipes

# Boots each of KERNELS in QEMU. .ci/kernel fetches Debian's.
test-kernels: all
	JPROF_KERNELS="$(KERNELS)" $(GO) test -count 1 -v -timeout 30m ./e2e/kernels

# The race detector cannot run inside a JVM, so this has the concurrent packages that are tested without one.
test-race: all
	$(GO) test -race ./agent ./internal/injvm/capture ./internal/injvm/running ./internal/shared/... ./internal/cli/serve

# The longer checks of accuracy, one at a time.
accuracy: all
	JPROF_ACCURACY=1 $(GO) test -count 1 -v -parallel 1 -run 'TestKnownSplit|TestMisleading' ./e2e | grep -v '^=== '
	JPROF_ACCURACY=1 $(GO) test -count 1 -v -parallel 1 -run 'Endpoints|OtherEngines' ./e2e/api | grep -v '^=== '

# All events under the worst load, for 20 minutes in all. JDKS lists the homes of the JDKs that share them.
JDKS ?= $(JDK)
SOAK_SECONDS ?= 1200
soak: all
	status=0; for jdk in $(JDKS); do \
		JAVA_HOME=$$jdk JPROF_SOAK=$$(($(SOAK_SECONDS) / $(words $(JDKS))))s $(GO) test -count 1 -v -timeout 0 -run TestSoak ./e2e || status=1; \
	done; exit $$status

# The agent's C code under the address and undefined-behaviour sanitizers. The JVM handles faults itself.
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZED_TESTS ?= TestFaultsAndExit|TestAllEvents|TestEventsByAtt|TestLockWaits|TestVirtual|TestDeepStacks|TestNativeFrames|TestPartialSafe|TestFallback|TestCheckedJNI|TestScopes|TestEveryKind|TestLastValues|TestPageFaults|TestKnownAnswers
sanitize:
	CGO_CFLAGS='-O1 -g $(SANITIZERS)' CGO_LDFLAGS='$(SANITIZERS)' ASAN_OPTIONS=detect_leaks=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:use_sigaltstack=0 \
		$(GO) test -count 1 -p 1 -exec "env LD_PRELOAD=$$($$($(GO) env CC) -print-file-name=libasan.so)" -run '$(SANITIZED_TESTS)' ./e2e/...

# Every fuzz target in turn.
FUZZ_TIME ?= 30s
fuzz: all
	grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ target; do \
		(cd $$(dirname $$file) && $(GO) test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 1s) || exit 1; \
	done

# These need Gradle too. PARTS picks among the parts of bench/main.go and the programs below bench.
peer:
	$(GRADLE) --no-daemon --quiet peer

PARTS ?= idle defaults steady service startup pause stacks events scale handshakes safepoints attach earlier reports trace counters api fleet
bench: all
	$(GRADLE) --no-daemon --quiet peer programs jmh traced
	mkdir -p build/bench && $$($(GO) env CC) -O2 -shared -fPIC $(C_FLAGS) -o build/bench/libfloor.so bench/floor/floor.c
	for part in $(PARTS); do \
		if test -f bench/$$part/main.go; then $(GO) run ./bench/$$part; else $(GO) run ./bench $$part; fi || exit 1; \
	done

lint: build/include/jvmti.h
	golangci-lint run ./...
	cd e2e/receivers && golangci-lint run .
	clang-format --dry-run -Werror $(C_SOURCES)
	$$($(GO) env CC) -fsyntax-only -Wall -Wextra -Werror $(C_FLAGS) $(filter-out %_arm64.c,$(filter %.c,$(C_SOURCES)))
	$(GRADLE) --no-daemon --quiet compileJava compileApi
	"$(JDK)/bin/javac" -Xlint:all -Werror -d build/lint testdata/java21/*.java
	npx --yes -p typescript@7.0.2 tsc -p internal/cli/report/flame

clean:
	rm -rf build
