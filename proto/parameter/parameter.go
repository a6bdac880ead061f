// Package parameter declares every parameter of a cell, once.
//
// A [Parameter] is a row of the table in declared.go and the field of the same name in a Problem, a Family or a
// Rule. The sweep file's parser and its JSON Schema, the identities under which results are stored ([Encode]), the
// order in which rules are dealt ([SortRules]), the grouped tables ([Tuned]) and the checks of a sweep ([Check]) all
// follow from that table. The package is here, beside the protocol, because every other folder needs it.
package parameter

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Level is the message that holds a parameter.
type Level int

// A problem decides the datasets, a family the samples and checkpoints, and a rule the step.
const (
	OfProblem Level = iota + 1
	OfFamily
	OfRule
)

// Parameter describes a name that the program knows.
type Parameter struct {
	Name string
	// About is a sentence for editors to show.
	About string
	// Default is written as in a file. It is empty where there is none.
	Default string
	Domain  Domain
	// Only is the one experiment that has the parameter, if not both do.
	Only pb.Experiment
	// Tuned parameters are those that the grouped tables take the best over.
	Tuned bool
	// Synthetic parameters describe a population, so a data table leaves no room for them.
	Synthetic bool
	// Optional parameters may be left unset in their message.
	Optional bool
	// UsedIf, unless nil, tells from the unconditional parameters of a family whether it has this one.
	UsedIf func(*pb.Family) bool

	// These follow from the field.
	Level Level
	Whole bool
	// PerCoordinate parameters have a value for each coordinate.
	PerCoordinate bool
	// OfStep parameters are programs of the number of the update.
	OfStep bool
	// IsUpdate is set for the parameter that names the update rule.
	IsUpdate bool
	// Words are the values that it takes in place of numbers, in the order of their enum.
	Words []string

	// fieldName is needed only where it is not Name.
	fieldName protoreflect.Name
	field     protoreflect.FieldDescriptor
	// index is the field's place in its Go struct, where it is read ten times as fast as through its descriptor.
	index    int
	isVector bool
	// omitted is the value that an identity leaves out. It must be 0 for a parameter added after the first
	// release, whose stores lack the field.
	omitted float64
	// lastWord ends the Words of one that takes only the first values of its enum. unsetWord is held as no value.
	lastWord, unsetWord string
}

// bind finds the parameter's field, and fills in what follows from it.
func (p *Parameter) bind() {
	name := cmp.Or(p.fieldName, protoreflect.Name(p.Name))
	for k, m := range []proto.Message{&pb.Problem{}, &pb.Family{}, &pb.Rule{}} {
		if field := m.ProtoReflect().Descriptor().Fields().ByName(name); field != nil {
			p.field = field
			p.Level = OfProblem + Level(k)
			goFields := reflect.VisibleFields(reflect.TypeOf(m).Elem())
			p.index = slices.IndexFunc(goFields, func(f reflect.StructField) bool {
				return f.Tag.Get("json") == string(name)+",omitempty"
			})
		}
	}
	p.Whole = p.field.Kind() == protoreflect.Uint32Kind || p.field.Kind() == protoreflect.Uint64Kind
	p.isVector = p.field.Message() != nil && p.field.Message().Name() == "Vector"
	p.OfStep = p.field.Message() != nil && p.field.Message().Name() == "Program"
	p.IsUpdate = p.field.Message() != nil && p.field.Message().Name() == "Update"
	p.PerCoordinate = p.isVector || p.field.IsList() && p.field.Enum() != nil
	if enum := p.field.Enum(); enum != nil {
		for k := 1; k < enum.Values().Len(); k++ {
			_, word, _ := strings.Cut(string(enum.Values().Get(k).Name()), "_")
			p.Words = append(p.Words, strings.ReplaceAll(strings.ToLower(word), "_", "-"))
		}
	}
	if p.lastWord != "" {
		p.Words = p.Words[:p.Word(p.lastWord)]
	}
}

// byLevel lists the parameters of each level, in the order of the table.
var byLevel = func() (levels [OfRule + 1][]*Parameter) {
	for i := range declared {
		p := &declared[i]
		p.bind()
		levels[p.Level] = append(levels[p.Level], p)
	}
	return levels
}()

// All lists every parameter.
func All() []Parameter { return slices.Clone(declared) }

// Tuned lists the parameters of the rule that the grouped tables take the best over.
func Tuned() []Parameter {
	return slices.DeleteFunc(All(), func(p Parameter) bool { return !p.Tuned })
}

// Lookup returns the parameter of that name, if there is one.
func Lookup(name string) (Parameter, bool) {
	for i := range declared {
		if declared[i].Name == name {
			return declared[i], true
		}
	}
	return Parameter{}, false
}

// In reports whether the experiment has the parameter.
func (p Parameter) In(experiment pb.Experiment) bool { return p.Only == 0 || p.Only == experiment }

// Word returns the enum value of one of the parameter's words, or 0.
func (p Parameter) Word(word string) int {
	return slices.Index(p.Words, strings.ReplaceAll(word, "_", "-")) + 1
}

// fieldsOf returns the struct behind a message, which has all zeros if that is nil.
func fieldsOf(m proto.Message) reflect.Value {
	pointer := reflect.ValueOf(m)
	if pointer.IsNil() {
		return reflect.Zero(pointer.Type().Elem())
	}
	return pointer.Elem()
}

// Number returns the value of a parameter that is one number or word, from the message of its level.
func (p Parameter) Number(m proto.Message) float64 { return number(fieldsOf(m).Field(p.index)) }

func number(v reflect.Value) float64 {
	switch {
	case v.CanInt():
		return float64(v.Int())
	case v.CanUint():
		return float64(v.Uint())
	}
	return v.Float()
}

// SetNumber sets a parameter that is one number or word, in the message of its level.
func (p Parameter) SetNumber(m proto.Message, x float64) {
	switch v := fieldsOf(m).Field(p.index); {
	case p.isUnsetWord(x):
		v.SetZero()
	case v.CanInt():
		v.SetInt(int64(x))
	case v.CanUint():
		v.SetUint(uint64(x))
	default:
		v.SetFloat(x)
	}
}

func (p *Parameter) isUnsetWord(x float64) bool {
	return p.unsetWord != "" && int(x) == p.Word(p.unsetWord)
}

// SetMessage sets a parameter whose value is a message, such as a Vector, in the message of its level.
func (p Parameter) SetMessage(m, value proto.Message) {
	fieldsOf(m).Field(p.index).Set(reflect.ValueOf(value))
}

// in returns the field of a parameter of the problem or of the family.
func (p *Parameter) in(f *pb.Family) reflect.Value {
	if p.Level == OfProblem {
		return fieldsOf(f.GetProblem()).Field(p.index)
	}
	return fieldsOf(f).Field(p.index)
}

// MapVectors returns a copy of a family with each of its vectors replaced. The rest is shared with the original.
func MapVectors(f *pb.Family, replace func(*pb.Vector) *pb.Vector) *pb.Family {
	mapped := &pb.Family{}
	copyFields(mapped, f)
	mapped.Problem = &pb.Problem{}
	copyFields(mapped.GetProblem(), f.GetProblem())
	for i := range declared {
		if p := &declared[i]; p.isVector && !p.in(f).IsNil() {
			p.in(mapped).Set(reflect.ValueOf(replace(p.in(f).Interface().(*pb.Vector))))
		}
	}
	return mapped
}

// copyFields is a shallow copy that leaves protobuf's own state behind.
func copyFields(to, from proto.Message) {
	target, source := fieldsOf(to), fieldsOf(from)
	for i := range target.NumField() {
		if field := target.Field(i); field.CanSet() {
			field.Set(source.Field(i))
		}
	}
}

// SetsOnly reports whether a rule leaves every parameter but the named ones at 0. A kernel for a special case asks
// this, so that it is never given a rule with a parameter that it has not heard of.
func SetsOnly(r *pb.Rule, names ...string) bool {
	fields := fieldsOf(r)
	for _, p := range byLevel[OfRule] {
		if number(fields.Field(p.index)) != 0 && !slices.Contains(names, p.Name) {
			return false
		}
	}
	return true
}
