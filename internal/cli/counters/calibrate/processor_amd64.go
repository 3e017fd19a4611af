package calibrate

// These are in processor_amd64.s, where no compiler can change their counts.
func addLoop(n int)
func untakenLoop(n int)
func takenLoop(n int)
func jumpLoop(n int)
func randomLoop(n int)
func loadLoop(n int)
func storeLoop(n int)
func floatLoop(n int)

// body is what one iteration does, with the two instructions that close the loop.
type body struct{ instructions, conditional, taken, jumps, mispredicted, loads, stores, flops float64 }

var processorLoops = []struct {
	name, description string
	run               func(int)
	body
}{
	{"add", "8 additions", addLoop, body{instructions: 10, conditional: 1, taken: 1}},
	{"untaken", "a branch that is never taken", untakenLoop, body{instructions: 5, conditional: 2, taken: 1}},
	{"taken", "a branch that is always taken", takenLoop, body{instructions: 4, conditional: 2, taken: 2}},
	{"jump", "an unconditional branch", jumpLoop, body{instructions: 4, conditional: 1, taken: 1, jumps: 1}},
	{"random", "a branch that is taken at random", randomLoop, body{instructions: 13.5, conditional: 2, taken: 1.5, mispredicted: 0.5}},
	{"load", "4 loads", loadLoop, body{instructions: 6, conditional: 1, taken: 1, loads: 4}},
	{"store", "4 stores", storeLoop, body{instructions: 6, conditional: 1, taken: 1, stores: 4}},
	{"float", "4 floating-point additions", floatLoop, body{instructions: 6, conditional: 1, taken: 1, flops: 4}},
}

func processorKernels() (kernels []kernel) {
	for _, l := range processorLoops {
		kernels = append(kernels, kernel{
			name: l.name, description: l.description, length: 200_000,
			prepare: func() (loop, error) { return loop{run: l.run}, nil },
			counts: map[Class]float64{
				Instructions: l.instructions, Branches: l.conditional + l.jumps, Conditional: l.conditional,
				Taken: l.taken + l.jumps, TakenIf: l.taken, NotTaken: l.conditional - l.taken, Jumps: l.jumps, Mispredicted: l.mispredicted,
				Loads: l.loads, Stores: l.stores, Accesses: l.loads + l.stores, FloatingPoint: l.flops,
			},
		})
	}
	return kernels
}
