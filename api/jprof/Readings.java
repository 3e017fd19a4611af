package jprof;

import java.nio.charset.StandardCharsets;
import java.util.StringJoiner;
import java.util.regex.Pattern;

/** The values that the agent has asked for, in the form that internal/shared/control/counters.go reads. */
final class Readings {
    private final String[] patterns;
    private final Pattern wanted;
    private final StringBuilder text = new StringBuilder();

    /** In a pattern, case does not matter and * stands for any text. */
    Readings(String[] patterns) {
        this.patterns = patterns;
        StringJoiner any = new StringJoiner("|");
        for (String pattern : patterns) {
            any.add(Pattern.quote(pattern).replace("*", "\\E.*\\Q"));
        }
        wanted = Pattern.compile(any.toString(), Pattern.CASE_INSENSITIVE | Pattern.UNICODE_CASE | Pattern.DOTALL);
    }

    static String name(String library, String event) {
        return "sde:::" + library + "::" + event;
    }

    boolean wants(String name) {
        return wanted.matcher(name).matches();
    }

    /** Answers somebody who asks by name for what has several values. */
    void explainParts(String name, String example) {
        for (String pattern : patterns) {
            if (pattern.equalsIgnoreCase(name)) {
                add(name, "", "", true, 0, "it has several values; add " + example + " for one, or :* for all");
            }
        }
    }

    void total(String name, String unit, String description, double value) {
        add(name, unit, description, false, value, "");
    }

    void add(String name, String unit, String description, boolean level, double value, String problem) {
        if (wants(name)) {
            for (String field : new String[] {name, unit, description, level ? "level" : "total", Double.toString(value), problem, ""}) {
                text.append(field.replace('\0', ' ')).append('\0');
            }
        }
    }

    byte[] bytes() {
        return text.toString().getBytes(StandardCharsets.UTF_8);
    }
}
