// Package formula parses and evaluates the arithmetic of derived events.
package formula

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// MaxLength bounds a formula's text, and so its depth.
const MaxLength = 4096

// ErrUndefined is the result of a division by zero.
var ErrUndefined = errors.New("undefined: it divides by zero")

// Formula is a number, the name of an event, or an operation on two formulas.
type Formula struct {
	number      float64
	name        string
	operator    byte
	left, right *Formula
}

// Names have hyphens, so a minus after a name needs a space before it. Braces hold any other name.
var token = regexp.MustCompile(`^\s*(?:(\d+\.?\d*(?:[eE][-+]?\d+)?|\.\d+)|\{([^{}]+)\}|([\pL_](?:[\pL\pN_.:]|-[\pL\pN])*))`)

type parser struct{ rest string }

// Parse reads names and numbers joined by +, -, * and /, with brackets.
func Parse(text string) (*Formula, error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("a formula may have at most %d characters", MaxLength)
	}
	p := parser{text}
	f, err := p.chain("+-")
	if err == nil && strings.TrimSpace(p.rest) != "" {
		return nil, p.expected("an operator")
	}
	return f, err
}

// chain reads operands that are joined by operators of one precedence.
func (p *parser) chain(operators string) (*Formula, error) {
	operand := p.operand
	if operators == "+-" {
		operand = func() (*Formula, error) { return p.chain("*/") }
	}
	f, err := operand()
	for err == nil {
		operator := p.take(operators)
		if operator == 0 {
			break
		}
		f = &Formula{operator: operator, left: f}
		f.right, err = operand()
	}
	return f, err
}

func (p *parser) operand() (f *Formula, err error) {
	switch p.take("(-") {
	case '(':
		f, err = p.chain("+-")
		if err == nil && p.take(")") == 0 {
			err = p.expected("a closing bracket")
		}
		return f, err
	case '-':
		f, err = p.operand()
		return &Formula{operator: '-', left: &Formula{}, right: f}, err
	}
	match := token.FindStringSubmatch(p.rest)
	if match == nil || strings.TrimSpace(match[1]+match[2]+match[3]) == "" {
		return nil, p.expected("an event or a number")
	}
	f = &Formula{name: strings.TrimSpace(match[2] + match[3])}
	if f.name == "" {
		if f.number, err = strconv.ParseFloat(match[1], 64); err != nil {
			return nil, p.expected("a smaller number")
		}
	}
	p.rest = p.rest[len(match[0]):]
	return f, nil
}

// take moves past the next character if it is one of these, and gives it.
func (p *parser) take(characters string) byte {
	rest := strings.TrimSpace(p.rest)
	if rest == "" || strings.IndexByte(characters, rest[0]) < 0 {
		return 0
	}
	p.rest = rest[1:]
	return rest[0]
}

func (p *parser) expected(what string) error {
	if rest := strings.TrimSpace(p.rest); rest != "" {
		return fmt.Errorf("expected %s at %q", what, rest)
	}
	return fmt.Errorf("expected %s at the end", what)
}

// Names gives the events that the formula reads, from left to right.
func (f *Formula) Names() []string {
	switch {
	case f.operator != 0:
		return append(f.left.Names(), f.right.Names()...)
	case f.name != "":
		return []string{f.name}
	}
	return nil
}

// Value evaluates the formula.
func (f *Formula) Value(event func(name string) (float64, error)) (float64, error) {
	if f.name != "" {
		return event(f.name)
	} else if f.operator == 0 {
		return f.number, nil
	}
	left, err := f.left.Value(event)
	if err != nil {
		return 0, err
	}
	right, err := f.right.Value(event)
	switch {
	case err != nil:
		return 0, err
	case f.operator == '+':
		return left + right, nil
	case f.operator == '-':
		return left - right, nil
	case f.operator == '*':
		return left * right, nil
	case right == 0:
		return 0, ErrUndefined
	}
	return left / right, nil
}
