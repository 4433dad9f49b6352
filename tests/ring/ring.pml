/* A model of lib/ring.h for spin: the NMI against the reader, a word at a time.
 *
 * The two interleave freely, which covers both an NMI that cuts into a reader on its own CPU and a
 * reader on another. Memory is sequentially consistent here; ring.h's acquire and release pairs
 * give the two as much of that as they use, and stress.c checks them under ThreadSanitizer.
 *
 * A record is [ESCAPE task] length word..., where every word is the sample's number.
 * Each -DBUG_ switch puts in a fault that the check must find. */

#define SIZE    8
#define LONGEST 5
#define SAMPLES 5
#define ESCAPE  255

byte words[SIZE + LONGEST];
byte head, tail, lost;
byte task_of[SAMPLES + 1]; /* the truth */
bool finished;

active proctype nmi()
{
    byte number, task, length, size, at, i, written;

    for (number : 1 .. SAMPLES) {
        atomic {
            select (task : 1 .. 2);
            select (length : 1 .. 2);
            task_of[number] = task;
            size = (task != written -> 3 : 1) + length;
            at = head % SIZE
        }
        if
#ifdef BUG_NO_ROOM_CHECK
        :: head - tail > SIZE ->
#else
        :: head - tail + size > SIZE ->
#endif
            lost++;
#ifdef BUG_REMEMBER_BEFORE_COMMIT
            written = task
#endif
        :: else ->
#ifdef BUG_PUBLISH_FIRST
            head = head + size;
#endif
            if
            :: task != written -> words[at] = ESCAPE; words[at + 1] = task; at = at + 2
            :: else
            fi;
            words[at] = length;
            for (i : 1 .. length) { words[at + i] = number }
#ifndef BUG_PUBLISH_FIRST
            head = head + size;
#endif
            written = task
        fi
    }
    finished = true
}

active proctype reader()
{
    byte task, length, at, start, i, number, last, taken;

    do
    :: head != tail ->
        start = tail % SIZE;
        at = start;
        if
        :: words[at] == ESCAPE -> task = words[at + 1]; at = at + 2
        :: else
        fi;
        length = words[at];
        assert(length == 1 || length == 2);
#ifdef BUG_RELEASE_FIRST
        tail = tail + at - start + 1 + length;
#endif
        number = words[at + 1];
        assert(number > last && number <= SAMPLES);
        for (i : 1 .. length) { assert(words[at + i] == number) }
        assert(task == task_of[number]);
#ifndef BUG_RELEASE_FIRST
        tail = tail + at - start + 1 + length;
#endif
        last = number;
        taken++
    :: finished && head == tail -> break
    od;
    assert(taken + lost == SAMPLES)
}
