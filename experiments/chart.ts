import { range } from "../src/core/lists.ts";

const [WIDTH, HEIGHT] = [680, 340];
const [LEFT, RIGHT, TOP, BOTTOM] = [56, 520, 48, 286];
const COLOURS = ["#0072b2", "#009e73", "#d55e00", "#666666"];

export interface Curve {
  label: string;
  rates: number[];
  dashed: boolean;
}

/** Rates from 0 to 1 against steps from 0, as SVG. */
export function drawRates(title: string, steps: string, curves: Curve[]): string {
  const points = curves[0].rates.length;
  const x = (step: number) => Math.round(LEFT + ((RIGHT - LEFT) * step) / (points - 1));
  const y = (rate: number) => Math.round(BOTTOM - (BOTTOM - TOP) * rate);
  const text = (left: number, top: number, words: string | number, style: string) =>
    `<text x="${left}" y="${top}" ${style}>${words}</text>`;

  const grid = [0, 0.25, 0.5, 0.75, 1].flatMap((rate) => [
    `<path d="M${LEFT} ${y(rate)}H${RIGHT}" stroke="#e4e4e4"/>`,
    text(LEFT - 8, y(rate) + 4, `${100 * rate}%`, 'text-anchor="end"'),
  ]);
  const lines = curves.flatMap(({ label, rates, dashed }, index) => {
    const stroke = `fill="none" stroke="${COLOURS[index]}" stroke-width="2" stroke-dasharray="${dashed ? "6 4" : "none"}"`;
    const legend = TOP + 12 + 22 * index;
    return [
      `<polyline points="${rates.map((rate, step) => `${x(step)},${y(rate)}`).join(" ")}" ${stroke}/>`,
      `<path d="M${RIGHT + 16} ${legend}h18" ${stroke}/>`,
      text(RIGHT + 40, legend + 4, label, 'text-anchor="start"'),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" width="${WIDTH}" font-family="sans-serif" font-size="13">`,
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="white"/>`,
    text(LEFT, 28, title, 'font-size="16" font-weight="bold"'),
    ...grid,
    ...range(points).map((step) => text(x(step), BOTTOM + 20, step, 'text-anchor="middle"')),
    text((LEFT + RIGHT) / 2, BOTTOM + 42, steps, 'text-anchor="middle"'),
    ...lines,
    "</svg>\n",
  ].join("\n");
}
