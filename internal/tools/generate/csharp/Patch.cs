using System;
using System.IO;
using System.IO.Compression;

namespace Reprise
{
    /// <summary>Applies a watch's patches: VCDIFF (RFC 3284) as far as the host writes it, compressed with DEFLATE.</summary>
    static class Patch
    {
        const int Opening = 6; // the file's header, and the indicator of its one window

        // From the default code table. A short size is part of an instruction's code, and any other follows it.
        const int CodeAdd = 1, CodeCopy = 35, MinCopy = 4;

        public static byte[] Apply(byte[] was, byte[] patch)
        {
            var plain = new MemoryStream();
            using (var packed = new DeflateStream(new MemoryStream(patch), CompressionMode.Decompress)) packed.CopyTo(plain);
            plain.Position = Opening;
            var file = new BinaryReader(plain);
            var head = new int[8]; // of the source, the window, the result and the three sections
            for (var i = 0; i < head.Length; i++) head[i] = Number(file);
            if (head[0] != was.Length) throw new InvalidDataException("the host's patch is to another answer");
            BinaryReader data = Section(file, head[5]), instructions = Section(file, head[6]), addresses = Section(file, head[7]);

            var now = new byte[head[3]];
            for (int done = 0, length; done < now.Length; done += length)
            {
                int code = instructions.ReadByte();
                length = code == CodeAdd || code == CodeCopy ? Number(instructions) : code < CodeCopy ? code - CodeAdd : code - CodeCopy + MinCopy - 1;
                if (code < CodeCopy) Array.Copy(data.ReadBytes(length), 0, now, done, length);
                else Array.Copy(was, was.Length + done - Number(addresses), now, done, length);
            }
            return now;
        }

        static BinaryReader Section(BinaryReader file, int length) => new BinaryReader(new MemoryStream(file.ReadBytes(length)));

        /// <summary>Reads a number in base 128, whose highest digit is first.</summary>
        static int Number(BinaryReader from)
        {
            for (var n = 0; ;)
            {
                var digit = from.ReadByte();
                n = n << 7 | digit & 127;
                if (digit < 128) return n;
            }
        }
    }
}
