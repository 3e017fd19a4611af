/**
 * The Java API of jprof. Begin at {@link jprof.Jprof}.
 *
 * <p>The agent finds these classes by name, so the package must not be relocated or obfuscated.
 */
package jprof;
