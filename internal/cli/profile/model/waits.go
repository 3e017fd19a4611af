package model

import (
	"slices"
	"strings"

	"jprof/internal/shared/schema"
)

// IdleThreads stands for the wall time of threads that wait for work.
const IdleThreads = "[idle threads]"

// waitsForWork are suffixes of the methods in which the workers of common pools are idle.
var waitsForWork = []string{
	"ThreadPoolExecutor.getTask", // the JDK's, and Tomcat's copy
	"ForkJoinPool.awaitWork",
	"QueuedThreadPool$Runner.idleJobPoll", "ReservedThread.waitForTask", "ReservedThread.reservedWait", // Jetty
	"NioEventLoop.select", "NioIoHandler.select", "EpollEventLoop.epollWait", "EpollEventLoop.epollWaitNoTimerChange", // Netty
	"SingleThreadEventExecutor.takeTask",
}

// foldIdle gives one frame to the pool workers without a task, and to the JDK's own threads while
// they wait: a service has hundreds of those for each thread that serves a request.
func (m *Profile) foldIdle() {
	if !slices.ContainsFunc(m.Samples, func(s Sample) bool { return s.Waiting }) {
		return
	}
	idle, ofProgram := make([]bool, len(m.Frames)), make([]bool, len(m.Frames))
	for i, f := range m.Frames {
		idle[i] = slices.ContainsFunc(waitsForWork, func(end string) bool { return strings.HasSuffix(f.Name, end) })
		ofProgram[i] = !schema.InJDK(f.Name) && f.Name != schema.NotJava
	}
	folded := []int32{int32(len(m.Frames))}
	m.Frames = append(m.Frames, Frame{Name: IdleThreads, Kind: Marker})
	for i, s := range m.Samples {
		has := func(set []bool) bool { return slices.ContainsFunc(s.Stack, func(f int32) bool { return set[f] }) }
		if s.Waiting && (has(idle) || !has(ofProgram)) {
			m.Samples[i].Stack = folded
		}
	}
}

// ChargeWaitsToCallers drops the JDK's frames from the top of each wait. Every wait ends in the same
// few methods, so a ranking by those would name no part of the program.
func (m *Profile) ChargeWaitsToCallers() {
	name := m.Type().Name
	if !m.foldsWaits || name != schema.Wall && name != schema.Delay && name != schema.ContextSwitches {
		return
	}
	for i, s := range m.Samples {
		end := len(s.Stack)
		// A context switch has native frames too.
		for name == schema.ContextSwitches && end > 0 && m.Frames[s.Stack[end-1]].Kind != Java {
			end--
		}
		for (s.Waiting || name != schema.Wall) && end > 0 && schema.InJDK(m.Frames[s.Stack[end-1]].Name) {
			end--
		}
		if end > 0 {
			m.Samples[i].Stack = s.Stack[:end]
		}
	}
}
