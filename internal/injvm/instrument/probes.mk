# The Java half of exact tracing, which the library embeds. Any javac from 8 on makes an equivalent class.
PROBE := internal/injvm/instrument/jvm
$(PROBE)/classes/JprofProbe.class: $(wildcard $(PROBE)/java/*.java) | tools
	@mkdir -p build/probes
	"$(JDK)/bin/javac" -source 8 -target 8 -Xlint:all,-options -Werror -d build/probes $(PROBE)/java/*.java
	cp build/probes/jprof/probe/JprofProbe.class $@

build/include/jvmti.h: | $(PROBE)/classes/JprofProbe.class
library lint dist: $(PROBE)/classes/JprofProbe.class

# Jars for the tests in e2e/trace. This needs Gradle.
.PHONY: traced
traced:
	$(GRADLE) --no-daemon --quiet traced
