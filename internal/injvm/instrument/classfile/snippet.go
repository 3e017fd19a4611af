package classfile

// Snippet is code without jumps.
type Snippet []byte

// Do adds instructions that have no operands.
func (s *Snippet) Do(ops ...Op) *Snippet {
	for _, op := range ops {
		*s = append(*s, byte(op))
	}
	return s
}

// With adds an instruction whose operand is a constant.
func (s *Snippet) With(op Op, constant int) *Snippet {
	*s = u2(append(*s, byte(op)), constant)
	return s
}

// Int pushes a number.
func (s *Snippet) Int(pool *Pool, v int) *Snippet {
	const iconst0 = 3
	switch {
	case v >= -1 && v <= 5:
		return s.Do(Op(iconst0 + v))
	case v == int(int16(v)):
		return s.With(Sipush, v)
	}
	return s.With(LdcW, pool.add(tagInteger, u4(nil, v)))
}

// Load pushes a local.
func (s *Snippet) Load(t Type, local int) *Snippet { return s.local(Iload, Iload0, t, local) }

// Store pops into a local.
func (s *Snippet) Store(t Type, local int) *Snippet { return s.local(Istore, Istore0, t, local) }

func (s *Snippet) local(general, short Op, t Type, local int) *Snippet {
	switch {
	case local < 4:
		return s.Do(short + Op(4*int(t)+local))
	case local < 256:
		return s.Do(general+Op(t), Op(local))
	}
	return s.Do(Wide).With(general+Op(t), local)
}
