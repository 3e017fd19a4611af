# make install needs what make needs. make dist also needs dpkg-deb, and glibc 2.17's files: those
# in SYSROOT, or else conda-forge's, which micromamba fetches.
.PHONY: api install dist

API_JAR := build/lib/jprof-api.jar
API_SOURCES := $(shell find api -name '*.java')

# The same jar as that of Gradle's task, with the JDK's own tools. JDK 8 has no --release, and needs none.
api: $(API_JAR)
$(API_JAR): $(API_SOURCES) packaging/MANIFEST.MF | tools
	@rm -rf build/api && mkdir -p build/api $(@D)
	@"$(JDK)/bin/javac" -g -encoding UTF-8 -Xlint:-options $(if $(wildcard $(JDK)/lib/modules),--release 8) -d build/api $(API_SOURCES)
	"$(JDK)/bin/jar" cfm $@ packaging/MANIFEST.MF -C build/api .

# $(call lay-out,LIBRARY,PREFIX,FOLDER OF ZSH) installs everything. The CLI writes its own manual and completions.
define lay-out
	install -D -m 755 build/bin/jprof "$2/bin/jprof"
	install -D -m 644 -t "$2/lib" $1 $(API_JAR)
	install -D -m 644 -t "$2/share/doc/jprof" README.md CHANGELOG.md
	install -D -m 644 -t "$2/share/doc/jprof/docs" docs/*.md
	install -D -m 644 -t "$2/share/doc/jprof/docs/images" docs/images/*
	install -d "$2/share/man/man1" "$2/share/bash-completion/completions" "$2/share/zsh/$3" "$2/share/fish/vendor_completions.d"
	umask 022 && build/bin/jprof man -o "$2/share/man/man1/jprof.1"
	umask 022 && build/bin/jprof completion bash -o "$2/share/bash-completion/completions/jprof"
	umask 022 && build/bin/jprof completion zsh -o "$2/share/zsh/$3/_jprof"
	umask 022 && build/bin/jprof completion fish -o "$2/share/fish/vendor_completions.d/jprof.fish"
endef

# sudo's PATH often lacks Go. What make has built is then installed as it is.
CAN_BUILD := $(shell command -v $(GO))
BUILT := $(and $(wildcard build/bin/jprof),$(wildcard build/lib/libjprof.so),$(wildcard $(API_JAR)))
install: $(if $(CAN_BUILD),all,$(if $(BUILT),,all))
	$(if $(CAN_BUILD),,@echo "Go is not on the PATH, so this installs what make built last" >&2)
	$(call lay-out,build/lib/libjprof.so,$(DESTDIR)$(PREFIX),site-functions)

# The latest tag, such as v1.2.0, and after it the number of commits since and the last one's name.
VERSION ?= $(or $(shell git describe --tags --match 'v[0-9]*' 2>/dev/null | sed 's/^v//; s/-\([0-9]*\)-g/+\1.g/'),0.0.0)
MAINTAINER ?= The jprof project
DIST_DIR ?= build/dist
ARCH = $(shell $(GO) env GOARCH)
RELEASE = jprof-$(VERSION)-linux-$(ARCH)
STAGE = $(DIST_DIR)/stage

MACHINE := $(shell uname -m)
FETCHED_SYSROOT := build/sysroot/$(MACHINE)-conda-linux-gnu/sysroot
SYSROOT ?= $(FETCHED_SYSROOT)
$(FETCHED_SYSROOT):
	@command -v micromamba >/dev/null || { echo "glibc 2.17 is missing: install micromamba, or set SYSROOT to a root with its headers and libraries" >&2; exit 1; }
	micromamba create -y -q -p "$(CURDIR)/build/sysroot" -c conda-forge sysroot_linux-$(MACHINE:x86_64=64)=2.17

# A compiler looks among the system's own libraries before the sysroot's, unless -B says otherwise.
# With -z defs, a function that the old glibc lacks fails here, and not in a user's JVM.
dist: LINK += -Wl,-z,defs
dist: cli api build/include/jvmti.h | $(SYSROOT)
	@command -v dpkg-deb >/dev/null || { echo "dpkg-deb is missing: install dpkg" >&2; exit 1; }
	rm -rf "$(STAGE)"
	CC="$$($(GO) env CC) '--sysroot=$(abspath $(SYSROOT))' '-B$(abspath $(SYSROOT))/usr/lib64'" $(LIBRARY) -o "$(STAGE)/libjprof.so" ./agent
	$(call lay-out,"$(STAGE)/libjprof.so",$(STAGE)/$(RELEASE),site-functions)
	tar -C "$(STAGE)" --owner=0 --group=0 --numeric-owner --sort=name -czf "$(DIST_DIR)/$(RELEASE).tar.gz" $(RELEASE)
	$(call lay-out,"$(STAGE)/libjprof.so",$(STAGE)/deb/usr,vendor-completions)
	gzip -9n "$(STAGE)/deb/usr/share/man/man1/jprof.1"
	install -d "$(STAGE)/deb" "$(STAGE)/deb/DEBIAN"
	VERSION="$(VERSION)" ARCH="$(ARCH)" MAINTAINER="$(MAINTAINER)" packaging/describe-deb "$(STAGE)/deb"
	dpkg-deb --root-owner-group -Zgzip -z6 --build "$(STAGE)/deb" "$(DIST_DIR)/jprof_$(VERSION)_$(ARCH).deb"
	rm -rf "$(STAGE)"
