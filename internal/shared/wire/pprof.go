package wire

// The fields of pprof's outer message.
const (
	SampleTypeField = iota + 1
	SampleField
	MappingField
	LocationField
	FunctionField
	StringField
	_
	_
	TimeField
	DurationField
	PeriodTypeField
	PeriodField
	CommentField
	DefaultTypeField
)

// Those of a sample, and the lines of a location. The other messages have only numbers, which
// Numbers takes in order.
const (
	StackField  = 1
	ValuesField = 2
	LabelField  = 3
	LineField   = 4
)
