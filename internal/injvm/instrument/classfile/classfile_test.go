package classfile

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// Opcodes that only the tests name.
const (
	nop, iconst0, iconst1, iload0, aload0, ifle = 0, 3, 4, 26, 42, 158
)

// sample describes a class named Sample with one method, for build.
type sample struct {
	name, descriptor string // "f" and "(I)I" unless set
	code             []byte
	handlers         [][3]int // start, end and target, as offsets
	attributes       map[string][]byte
}

// The constants of a sample that its code may use. Number 12 is a long, which takes two.
const objectClass, objectInit = 4, 11

// build writes a class file without the package's own writer.
func (s sample) build() []byte {
	var out []byte
	add := func(numbers ...int) {
		for _, n := range numbers {
			out = append(out, byte(n>>8), byte(n))
		}
	}
	text := func(text string) {
		out = append(out, tagText)
		add(len(text))
		out = append(out, text...)
	}
	link := func(tag byte, to ...int) {
		out = append(out, tag)
		add(to...)
	}
	if s.name == "" {
		s.name, s.descriptor = "f", "(I)I"
	}
	names := []string{"LineNumberTable", "LocalVariableTable", "StackMapTable"}
	add(0xcafe, 0xbabe, 0, 52, 14+len(names))
	text("Sample")
	link(tagClass, 1)
	text("java/lang/Object")
	link(tagClass, 3)
	for _, t := range []string{s.name, s.descriptor, "Code", "<init>", "()V"} {
		text(t)
	}
	link(tagNameType, 8, 9)
	link(tagMethod, objectClass, 10)
	link(tagLong, 1, 2, 3, 4)
	for _, name := range names {
		text(name)
	}
	access := Static
	if s.name == "<init>" {
		access = 0
	}
	add(0, 2, objectClass, 0, 0, 1, access, 5, 6, 1, 7, 0, 0)
	start := len(out)
	add(3, 2, len(s.code)>>16, len(s.code))
	out = append(out, s.code...)
	add(len(s.handlers))
	for _, h := range s.handlers {
		add(h[0], h[1], h[2], 0)
	}
	add(len(s.attributes))
	for i, name := range names {
		if data, ok := s.attributes[name]; ok {
			add(14+i, 0, len(data))
			out = append(out, data...)
		}
	}
	size := len(out) - start
	copy(out[start-4:], []byte{0, byte(size >> 16), byte(size >> 8), byte(size)})
	add(0)
	return out
}

func open(t *testing.T, data []byte) (*Class, *Code) {
	t.Helper()
	class, err := Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	code, err := class.Code(&class.Methods[0])
	if err != nil {
		t.Fatal(err)
	}
	return class, code
}

func emptyEdit(code *Code) *Edit {
	return &Edit{Before: make([]Snippet, len(code.Instructions)), After: make([]Snippet, len(code.Instructions))}
}

// edited applies a change, writes the class, and reads it again.
func (s sample) edited(t *testing.T, change func(*Edit)) *Code {
	t.Helper()
	class, code := open(t, s.build())
	flow, err := code.Flow()
	if err != nil {
		t.Fatal(err)
	}
	edit := emptyEdit(code)
	change(edit)
	if err := code.Apply(edit, flow); err != nil {
		t.Fatal(err)
	}
	_, code = open(t, class.Bytes())
	return code
}

func bytecodes(code *Code) (all []byte) {
	for _, in := range code.Instructions {
		all = append(all, in.raw...)
	}
	return all
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// countdown is: while (n > 0) n--; return n;
var countdown = sample{
	code: []byte{iload0, ifle, 0, 9, byte(Iinc), 0, 255, byte(Goto), 255, 249, iload0, byte(Ireturn)},
	attributes: map[string][]byte{
		"LineNumberTable":    {0, 3, 0, 0, 0, 10, 0, 4, 0, 11, 0, 10, 0, 12},
		"LocalVariableTable": {0, 1, 0, 4, 0, 6, 0, 5, 0, 6, 0, 0},
		"StackMapTable":      {0, 2, 0, 9},
	},
}

var switches = sample{code: []byte{
	iload0, byte(Tableswitch), 0, 0, 0, 0, 0, 39, 0, 0, 0, 7, 0, 0, 0, 7, 0, 0, 0, 19,
	iload0, byte(Lookupswitch), 0, 0, 0, 0, 0, 19, 0, 0, 0, 1, 0, 0, 0, 42, 0, 0, 0, 21,
	iconst0, byte(Ireturn), iconst1, byte(Ireturn),
}}

// constructor is: super(); new Object();
var constructor = sample{name: "<init>", descriptor: "()V", code: []byte{
	aload0, byte(Invokespecial), 0, objectInit, byte(New), 0, objectClass, byte(Dup), byte(Invokespecial), 0, objectInit, byte(Pop), byte(Return),
}}

// guarded is: try { return n; } catch (Throwable t) { return 0; }
var guarded = sample{code: []byte{iload0, byte(Ireturn), byte(Pop), iconst0, byte(Ireturn)}, handlers: [][3]int{{0, 1, 2}}}

var samples = []sample{countdown, switches, constructor, guarded}

func TestParse(t *testing.T) {
	class, code := open(t, countdown.build())
	equal(t, "names", []string{class.Name, class.Super, class.Methods[0].Name, class.Methods[0].Descriptor}, []string{"Sample", "java/lang/Object", "f", "(I)I"})
	equal(t, "a method's reference", class.Pool.Ref(objectInit), Ref{"java/lang/Object", "<init>", "()V"})
	equal(t, "the constant after a long", class.Pool.Text(14), "LineNumberTable")
	for i := range code.Instructions {
		code.Instructions[i].raw, code.Instructions[i].pc = nil, 0
	}
	code.Instructions[2].Operand = 0
	equal(t, "instructions", code.Instructions, []Instruction{
		{Op: Iload, Line: 10}, {Op: ifle, Targets: []int{4}, Line: 10}, {Op: Iinc, Line: 11},
		{Op: Goto, Targets: []int{0}, Line: 11}, {Op: Iload, Line: 12}, {Op: Ireturn, Line: 12},
	})
}

func TestRoundTrips(t *testing.T) {
	for _, s := range samples {
		data := s.build()
		class, _ := open(t, data)
		equal(t, "an unchanged class", class.Bytes(), data)
		equal(t, "the code after an empty edit", bytecodes(s.edited(t, func(*Edit) {})), s.code)
		for size := range data {
			if _, err := Parse(data[:size]); !errors.Is(err, ErrMalformed) {
				t.Fatalf("the first %d bytes give %v", size, err)
			}
		}
	}
}

func TestNewerVersionIsRefused(t *testing.T) {
	data := countdown.build()
	data[7] = Newest + 1
	if _, err := Parse(data); err == nil || errors.Is(err, ErrMalformed) {
		t.Errorf("the error is %v", err)
	}
}

func TestEditMovesJumpsLinesLocalsAndFrames(t *testing.T) {
	code := countdown.edited(t, func(e *Edit) {
		e.Prologue, e.Before[0], e.After[2], e.Before[4] = Snippet{nop, nop}, Snippet{nop}, Snippet{nop}, Snippet{nop}
		e.Keeps, e.Stack, e.Locals = true, 1, 2
	})
	equal(t, "code", bytecodes(code), []byte{
		nop, nop, nop, iload0, ifle, 0, 10, byte(Iinc), 0, 255, nop, byte(Goto), 255, 247, nop, iload0, byte(Ireturn),
	})
	equal(t, "stack and locals", []int{code.MaxStack, code.MaxLocals}, []int{4, 4})
	equal(t, "lines", find(code.attributes, "LineNumberTable"), []byte{0, 3, 0, 0, 0, 10, 0, 7, 0, 11, 0, 14, 0, 12})
	equal(t, "names of locals", find(code.attributes, "LocalVariableTable"), []byte{0, 1, 0, 7, 0, 7, 0, 5, 0, 6, 0, 0})
	equal(t, "frames", find(code.attributes, "StackMapTable"), []byte{0, 2, frameFull, 0, 2, 0, 3, 1, typeTop, typeLong, 0, 0, frameSameWide, 0, 11})
}

func TestEditPadsSwitchesAnew(t *testing.T) {
	code := switches.edited(t, func(e *Edit) { e.Prologue, e.Before[2] = Snippet{nop, nop}, Snippet{nop, nop, nop} })
	equal(t, "code", bytecodes(code), []byte{
		nop, nop, iload0, byte(Tableswitch), 0, 0, 0, 41, 0, 0, 0, 7, 0, 0, 0, 7, 0, 0, 0, 17,
		nop, nop, nop, iload0, byte(Lookupswitch), 0, 0, 0, 0, 0, 0, 20, 0, 0, 0, 1, 0, 0, 0, 42, 0, 0, 0, 22,
		iconst0, byte(Ireturn), iconst1, byte(Ireturn),
	})
}

func TestEditWidensAGoto(t *testing.T) {
	const added = 1 << 15
	code := countdown.edited(t, func(e *Edit) { e.After[0] = make(Snippet, added) })
	equal(t, "the end of the code", bytecodes(code)[1+added:], []byte{ifle, 0, 11, byte(Iinc), 0, 255, byte(GotoW), 255, 255, 127, 249, iload0, byte(Ireturn)})
}

func TestEditThatDoesNotFitChangesNothing(t *testing.T) {
	for want, change := range map[error]func(*Edit){
		errTooFar:   func(e *Edit) { e.After[2] = make(Snippet, 1<<15) },
		errTooLong:  func(e *Edit) { e.Prologue = make(Snippet, longestCode) },
		errTooLarge: func(e *Edit) { e.Locals = 0xffff },
	} {
		class, code := open(t, countdown.build())
		before, edit := slices.Clone(class.Methods[0].Attributes[0].Data), emptyEdit(code)
		change(edit)
		equal(t, "the error", code.Apply(edit, nil), want)
		equal(t, "the method", class.Methods[0].Attributes[0].Data, before)
	}
}

func TestEditMovesHandlers(t *testing.T) {
	code := guarded.edited(t, func(e *Edit) { e.Prologue, e.Before[2], e.Unwind = Snippet{nop}, Snippet{nop}, Snippet{nop} })
	equal(t, "code", bytecodes(code), []byte{nop, iload0, byte(Ireturn), nop, byte(Pop), iconst0, byte(Ireturn), nop, byte(Athrow)})
	equal(t, "handlers", code.Handlers, []Handler{{Start: 1, End: 2, Target: 3}, {Start: 1, End: 7, Target: 7}})
}

func TestConstructor(t *testing.T) {
	_, code := open(t, constructor.build())
	flow, err := code.Flow()
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the call of super", flow.Facts[1], Fact{Phase: Building, Receiver: RawThis, RawOnTop: true, ThisInLocal: true})
	equal(t, "the other constructor's call", flow.Facts[4], Fact{Phase: Built, Receiver: 3, Twin: true, RawOnTop: true})
	// No handler may cover the call of super, and one before it needs a frame of its own.
	code = constructor.edited(t, func(e *Edit) { e.Unwind = Snippet{nop} })
	equal(t, "handlers", code.Handlers, []Handler{{Start: 2, End: 7, Target: 7}, {Start: 0, End: 1, Target: 9}})
}

func TestLoops(t *testing.T) {
	_, code := open(t, countdown.build())
	flow, err := code.Flow()
	if err != nil {
		t.Fatal(err)
	}
	nests, err := flow.Loops()
	equal(t, "the error", err, nil)
	equal(t, "nests", nests, []Nest{{Depth: 1, Header: true}, {Depth: 1}, {Exit: true}})
}

func TestSnippets(t *testing.T) {
	class, _ := open(t, countdown.build())
	var s Snippet
	s.Int(&class.Pool, -1).Int(&class.Pool, 300).Int(&class.Pool, 1<<20).Int(&class.Pool, 1<<20).Load(Long, 3).Load(Reference, 4).Store(Double, 256)
	equal(t, "code", s, Snippet{2, byte(Sipush), 1, 44, byte(LdcW), 0, 17, byte(LdcW), 0, 17, 33, byte(Aload), 4, byte(Wide), 57, 1, 0})
}

func TestPoolChanges(t *testing.T) {
	class, _ := open(t, countdown.build())
	added := Ref{"a/B", "g", "(J)V"}
	index := class.Pool.AddMethod(added)
	class.Pool.Rename(strings.NewReplacer("Sample", "longer/Name"))
	class, _ = open(t, class.Bytes())
	equal(t, "the added method", class.Pool.Ref(index), added)
	equal(t, "the new name", class.Name, "longer/Name")
}

func TestSignature(t *testing.T) {
	parameters, result := Signature("(I[[JLa/B;[La/B;D)La/B;")
	equal(t, "parameters and result", append(parameters, result), []string{"I", "[[J", "La/B;", "[La/B;", "D", "La/B;"})
}

// FuzzEdit holds for any bytes: nothing panics, a class is written as it was read, and an edit keeps every
// instruction and the target of every jump.
func FuzzEdit(f *testing.F) {
	for _, s := range samples {
		f.Add(s.build(), uint8(1))
	}
	f.Fuzz(func(t *testing.T, data []byte, padding uint8) {
		class, err := Parse(data)
		if err != nil {
			return
		}
		if !bytes.Equal(class.Bytes(), data) {
			t.Fatal("an unchanged class has other bytes")
		}
		for i := range class.Methods {
			checkEdit(t, class, i, int(padding%4))
		}
	})
}

func checkEdit(t *testing.T, class *Class, method, padding int) {
	code, err := class.Code(&class.Methods[method])
	if code == nil || err != nil {
		return
	}
	if flow, err := code.Flow(); err == nil {
		_, _ = flow.Loops()
	}
	edit := emptyEdit(code)
	for i := range edit.Before {
		edit.Before[i] = make(Snippet, padding)
	}
	if code.Apply(edit, nil) != nil {
		return
	}
	again, err := Parse(class.Bytes())
	if err != nil {
		t.Fatalf("the edited class: %v", err)
	}
	edited, err := again.Code(&again.Methods[method])
	if err != nil || len(edited.Instructions) != len(code.Instructions)*(padding+1) {
		t.Fatalf("the edited method has other instructions: %v", err)
	}
	for i, want := range code.Instructions {
		got := edited.Instructions[i*(padding+1)+padding]
		widened := got.Op >= GotoW && got.Op-GotoW == want.Op-Goto
		sameTarget := func(a, b int) bool { return a == b*(padding+1) }
		if got.Op != want.Op && !widened || got.Operand != want.Operand || !slices.EqualFunc(got.Targets, want.Targets, sameTarget) {
			t.Fatalf("instruction %d was %+v, and is %+v", i, want, got)
		}
	}
}
